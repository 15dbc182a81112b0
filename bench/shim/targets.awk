# Turns "who,op,ranks,median_us" rows into a table. The target is half the time of the faster plain
# MPI, or 1.6 times the floor if that is more. Each shim is judged by the floor that took turns with
# it, and by the other MPI only if that one's floor shows that the machine was in the same state.
{ us[$1, $2] = $4; ranks = $3 }
$1 == "shim-mpich" { op[++ops] = $2 }

function least(a, b) { return a < b ? a : b }
function most(a, b) { return a > b ? a : b }

function row(name, mpi, other,    floor, alike, plain, target) {
    floor = us["floor-" mpi, name]
    alike = most(floor, us["floor-" other, name]) < 1.5 * least(floor, us["floor-" other, name])
    plain = us[mpi, name]
    printf "%-14s %-8s %10.3f %10.3f %10.3f", name, mpi, us["shim-" mpi, name], plain, floor
    target = most(least(plain, alike ? us[other, name] : plain) / 2, 1.6 * floor)
    if (name ~ /^(Ibarrier|Comm_)/) print ""
    else printf " %10.3f %s%s\n", target, us["shim-" mpi, name] <= target ? "met" : "MISSED",
        alike ? "" : ", against this MPI alone: the floor moved, so run it again"
}

END {
    printf "\n%d ranks, median microseconds a call, measured\n", ranks
    printf "%-23s %10s %10s %10s %10s\n", "", "shim", "plain", "floor", "target"
    for (o = 1; o <= ops; o++) {
        row(op[o], "mpich", "openmpi")
        row(op[o], "openmpi", "mpich")
    }
}
