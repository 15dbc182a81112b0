# From lines of "SIDE STEPS", the tables of docs/conjugate-gradients.md: one for each node count.
BEGIN {
    point_s = 8e-9
    while ((getline line <(folder "/kinds")) > 0) {
        if (line ~ /^#/ || split(line, word) == 0) continue
        kind[++kinds] = word[1]
        nodes[kinds] = word[3]
        while ((getline line <(folder "/" word[1] ".csv")) > 0)
            if (split(line, cell, ",") && cell[1] == "reduce" && cell[2] == 8) sum_s[kinds] = cell[4] * 1e-6
        if (!(kinds in sum_s)) { print word[1] " has no cost for a sum" >"/dev/stderr"; exit 1 }
    }
}

{ side[NR] = $1; steps[NR] = $2 }

function solve_ms(row, hosts, sum) {
    return 1e3 * steps[row] * (side[row] ^ 2 / hosts * point_s + round_s + 16 * (side[row] + 2) / bytes_a_s + 2 * sum)
}

function table(hosts,    rounds, plain, k, row, rule, box) {
    for (rounds = 0; 2 ^ rounds < hosts; rounds++) continue
    plain = rounds * (round_s + 8 / bytes_a_s)
    printf "\n## %d hosts: milliseconds a solve, modelled\n\n| side | steps | Ethernet |", hosts
    for (k = 1; k <= kinds; k++)
        if (nodes[k] == hosts) { printf " `%s` |", kind[k]; rule = rule "--:|" }
    printf "\n|--:|--:|--:|%s\n| one sum, µs | | %.0f |", rule, plain * 1e6
    for (k = 1; k <= kinds; k++)
        if (nodes[k] == hosts) printf " %.0f, emulated |", sum_s[k] * 1e6
    for (row = 1; row <= NR; row++) {
        printf "\n| %d | %d | %.1f |", side[row], steps[row], solve_ms(row, hosts, plain)
        for (k = 1; k <= kinds; k++) {
            if (nodes[k] != hosts) continue
            box = solve_ms(row, hosts, sum_s[k])
            if (sum_s[k] * 1.1 < plain) printf " %.1f (%.2f×) |", box, solve_ms(row, hosts, plain) / box
            else printf " same |"
        }
    }
    print ""
}

END { for (i = 1; i <= kinds && NR; i++) if (!done[nodes[i]]++) table(nodes[i]) }
