# A queueing model of a tree of boxes. A box serves its ports in the order in which they are ready,
# and each level adds a fixed time. The input has a line for each of the layouts l, llll, (l) and
# (lll): the layout, then its emulated times. Prints the levels of `tree`, and the same times for it.
# `tree` is a layout, or a number of nodes to spread evenly over the ports.

function spread(nodes, ports,    layout, share) {
    for (; ports > 0 && nodes > 0; ports--) {
        share = int((nodes + ports - 1) / ports)
        layout = layout (share == 1 ? "l" : "(" spread(share, 3) ")")
        nodes -= share
    }
    return layout
}

# Reads one box from `tree`, and gives the time at which it has served all of its ports.
function serve(depth,    ready, count, letter, time, i) {
    levels = depth > levels ? depth : levels
    while ((letter = substr(tree, ++at, 1)) == "l" || letter == "(") {
        time = letter == "l" ? alone : serve(depth + 1) + level
        for (i = ++count; i > 1 && ready[i - 1] > time; i--)
            ready[i] = ready[i - 1]
        ready[i] = time
    }
    time = ready[1]
    for (i = 2; i <= count; i++) {
        time += depth == 1 ? root_port : child_port
        time = ready[i] > time ? ready[i] : time
    }
    return time
}

{
    columns = NF
    for (column = 2; column <= NF; column++)
        us[$1, column] = $column
}

END {
    if (tree ~ /^[0-9]+$/)
        tree = spread(tree + 0, 4)
    for (column = 2; column <= columns; column++) {
        alone = us["l", column]
        level = us["(l)", column] - alone
        root_port = (us["llll", column] - alone) / 3
        child_port = (us["(lll)", column] - us["(l)", column]) / 2
        at = 0
        times = times sprintf(" %.1f", serve(1))
    }
    print levels times
}
