# Turns "who,op,nodes,median_us" rows for one job size into a table, and judges the targets.
{ us[$1, $2] = $4; nodes = $3 }

function judge(what, ratio, target) {
    printf "  %-28s %5.2f  (target %.2f) %s\n", what, ratio, target, ratio <= target ? "met" : "MISSED"
}

function best_mpi(name) {
    return us["openmpi", name] < us["mpich", name] ? us["openmpi", name] : us["mpich", name]
}

END {
    who_count = split("papers floor openmpi mpich pthread ck", who, " ")
    op_count = split("barrier reduce putget gather mix sum-64k", op, " ")
    printf "\n%d nodes, median microseconds a call, measured\n%-8s", nodes, ""
    for (w = 1; w <= who_count; w++) printf " %10s", who[w]
    for (o = 1; o <= op_count; o++) {
        printf "\n%-8s", op[o]
        for (w = 1; w <= who_count; w++)
            printf " %10s", (who[w], op[o]) in us ? sprintf("%.3f", us[who[w], op[o]]) : "-"
    }
    print ""

    ours = us["papers", "barrier"]
    judge("barrier / floor", ours / us["floor", "barrier"], 1.25)
    judge("barrier / best MPI", ours / best_mpi("barrier"), 0.5)
    for (o = 2; o <= 4; o++) judge("8-byte " op[o] " / barrier", us["papers", op[o]] / ours, 1.3)
    judge("mix / best MPI", us["papers", "mix"] / best_mpi("mix"), 0.5)
    judge("64 KiB sum / best MPI", us["papers", "sum-64k"] / best_mpi("sum-64k"), 1)
}
