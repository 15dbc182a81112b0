#!/bin/bash
# suite: programs
# limit: 600
# LAMMPS and GROMACS under the shim, with its built-in limits.
. tests/shim/mpi.sh
. bench/shim/programs.sh
mpi=openmpi

cd "$scratch" || exit
run prepare_programs 200
check "the inputs are made" test "$status" = 0

# With more than two ranks, MPI and the box add in different orders.
agree() {
    paste plain shim | awk -v tolerance="$1" '
        NF != 2 || ($1 - $2) ^ 2 > (tolerance * ($1 ^ 2 > 1 ? $1 : 1)) ^ 2 { print "# " $0; bad = 1 }
        END { exit bad || NR < 20 }'
}

compare() {
    local program=$1 ranks=$2 tolerance=$3 command share
    program_command "$program"
    run launch "$ranks" "${command[@]}"
    program_results "$program" >plain
    rm -f run.log
    expect "$program runs on $ranks ranks" 0 '^total offloaded=' \
        launch "$ranks" papers mpi --strict "${command[@]}"
    program_results "$program" >shim
    check "  with plain MPI's $(wc -l <plain) results" agree "$tolerance"
    share=$(offloaded_share <<<"$output")
    check "  and $share% of its small collectives in the box" test "${share%.*}" -ge 95
}

for program in "${programs[@]}"; do compare "$program" 2 0; done
compare melt 4 1e-6
compare water 4 1e-2
done_testing
