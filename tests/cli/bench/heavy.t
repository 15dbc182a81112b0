#!/bin/bash
# suite: mpi
# limit: 600
# papers bench and papers tune on both MPIs, the mpi box and the emulator.
# shellcheck disable=SC2016 # Perl's variables
. tests/shim/mpi.sh
. tests/cli/bench/common.sh
time_limit=200
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
quick=(papers bench --seconds 0.001 --bytes 6)

for mpi in openmpi mpich; do
    to_csv launch 3 "${quick[@]}" --ops "$every_op"
    for path in box mpi; do
        is "$mpi: every operation on $path" "${every_op//,/ }" "$(cells 1 ",$path,shm,")"
    done
    is "$mpi: all but two through the shim" 14 "$(grep -c ,shim, "$scratch/out")"
done
check "an algorithm that suits three ranks is timed" matches "$(cells 15 ^gather)" 'mpi:ring'
is "those that MPICH refuses are left out" "" \
    "$(cells 15 '^(gather,.*:recursive_doubling|alltoall,.*:pairwise_sendrecv_replace),')"

mpi=openmpi run launch 17 taskset -c "$one_core" "${quick[@]}" --paths shim --ops bcast,reduce
counts MPI_Bcast "$some" "$some" # beyond the groups that were timed, a long run still goes to MPI
counts MPI_Allreduce "$some" 0

to_csv launch 2 "${quick[@]}" --box mpi --ops scan --paths box,mpi
is "the mpi box beside plain MPI" "box,mpi mpi,mpi" "$(cells 15,16)"

papers tune -n 3 --mpi openmpi --bytes 8 --seconds 0.001 >"$scratch/tuned" 2>/dev/null
is "tuning starts its own job, and times each group size" "2 3" \
    "$(papers tune --check "$scratch/tuned" | awk '/^MPI_Scan/ { print $2 }' | xargs)"

to_csv papers bench --box emu -n 2 --ops barrier,reduce --bytes 8 --save "$scratch/emu.json"
is "the emulator's times say so" emulated "$(cells 17)"
check "its firmware is recorded" matches "$(json "$scratch/emu.json" '$j->{setup}{firmware}')" '^[0-9.]+, protocol [0-9]+$'
is "on a cable, sending and receiving take time, and the phases add up to about a call" 1 \
    "$(awk -F, '/^reduce/ { sum = $8 + $9 + $10 + $11
        print ($8 > 1 && $11 > 1 && sum > 0.8 * $4 && sum < 1.25 * $4) }' "$scratch/out")"
expect "the shim cannot be timed there" 1 'shim cannot be timed on emu' launch 2 papers bench --box emu --paths shim
done_testing
