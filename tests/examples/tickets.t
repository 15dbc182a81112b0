#!/bin/bash
# The MPI ticket counter: right on plain MPI, and right and offloaded with the box.
. tests/shim/mpi.sh

export PAPERS_BOX=${MODELS_BOX:-shm}
tickets=$BUILD/examples/tickets-mpich

all_ways_drew() { [[ $status == 0 && $(grep -c ", $1 of $1 drawn once\$" <<<"$output") == 5 ]]; }

run launch 3 "$tickets" 5
check "each way draws every ticket once on plain MPICH" all_ways_drew 10

each=$([[ $PAPERS_BOX == shm ]] && echo 50 || echo 3)
run launch 3 papers mpi "$tickets" "$each"
check "and with the box" all_ways_drew $((2 * each))
for call in Fetch_and_op Get_accumulate Get Put; do
    counts "MPI_$call" $((2 * each)) 0
done
all_offloaded Compare_and_swap

done_testing
