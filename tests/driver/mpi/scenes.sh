# shellcheck shell=bash
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh

node=$BUILD/tests/mpibox_node

# job LAUNCHER SIZE PROGRAM...: runs in an empty folder.
job() {
    local words
    read -ra words <<<"$1"
    shift
    (cd "$(mktemp -d -p "$scratch")" && PAPERS_BOX=mpi timeout -k 5 30 "${words[@]}" "$@")
}

played() { matches "$output" "^played $1\$"; }

failed_by_itself() { ((status != 0 && status != 124 && status != 137)) && ! matches "$output" FAILED; }

# check_scenes FLAVOUR LAUNCHER
check_scenes() {
    local flavour=$1 launcher=$2 hybrid=$BUILD/tests/hybrid-$1
    run job "$launcher" 3 "$node" server-computes server-closes post reopen give-up fork sleep unclosed
    check "$flavour: cells and signals work while rank 0 computes" played server-computes
    check "$flavour: and after it has closed" played server-closes
    check "$flavour: a posted call needs nothing more of its node" played post
    check "$flavour: two jobs at once, and one after them" played reopen
    check "$flavour: a group that was given up is not taken for the next" played give-up
    check "$flavour: a forked child's exit is not the node's" played fork
    check "$flavour: a long wait sleeps" played sleep
    check "$flavour: returning without closing fails the others' calls" ended_with 0 '^3 nodes$'

    run job "$launcher" 2 "$node" fail
    check "$flavour: a rank that fails ends a job that is still computing" failed_by_itself

    run job "$launcher" 2 "$node" vanish
    check "$flavour: and so does one that vanishes" failed_by_itself

    expect "$flavour: a program that calls MPI_Init" 0 '^finished$' job "$launcher" 3 "$hybrid" init
    expect "$flavour: one that forbids threads" 0 '^finished$' job "$launcher" 3 "$hybrid" single
    expect "$flavour: one that lets libpapers start MPI" 0 '^finished$' \
        job "$launcher" 2 "$hybrid" never
}
