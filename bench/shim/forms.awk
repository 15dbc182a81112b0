# Turns "who,op,ranks,median_us" rows into a table of each MPI's shim beside the best plain MPI. An
# MPI counts as a rival only if its floor shows that the machine was in the same state. The target
# is half of the best rival's time; with more ranks than `cores`, 1.6 times the floor if that is more.
{ us[$1, $2] = $4; ranks = $3 }
sub(/^shim-/, "", $1) {
    if (!($1 in mpi_seen)) { mpi_seen[$1]; mpi[++mpis] = $1 }
    if (!($2 in op_seen)) { op_seen[$2]; op[++ops] = $2 }
}

function cell(name, own,    floor, other, best, m, ours, mark) {
    floor = us["floor-" own, name]
    best = us[own, name]
    for (m = 1; m <= mpis; m++) {
        other = us["floor-" mpi[m], name]
        if (other < 1.5 * floor && floor < 1.5 * other && us[mpi[m], name] < best)
            best = us[mpi[m], name]
    }
    ours = us["shim-" own, name]
    mark = ours <= best / 2 || (ranks > cores && ours <= 1.6 * floor) ? " " : "*"
    if (ours > 1.1 * us[own, name] && ours > us[own, name] + 0.05) mark = "!"
    marks[mark]++
    printf " %8.2f %8.2f %5.2f %5.2f%s", ours, us[own, name], ours / best, ours / floor, mark
}

END {
    printf "\n%d ranks, 8 bytes, measured: the median microseconds of the shim and of the same MPI,\n", ranks
    printf "and the shim's time over the best MPI's and over the floor's\n%-33s", ""
    for (m = 1; m <= mpis; m++) printf " %29s ", mpi[m]
    for (o = 1; o <= ops; o++) {
        printf "\n%-33s", op[o]
        for (m = 1; m <= mpis; m++) cell(op[o], mpi[m])
    }
    printf "\n%d meet the target, %d miss it (*), and %d are slower than their own MPI (!)\n",
        marks[" "], marks["*"], marks["!"]
}
