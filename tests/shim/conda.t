#!/bin/bash
# suite: conda
# limit: 900
# conda-forge's MPIs: the tests of start and end again, and what only these MPIs can show.
export MPIS="conda-mpich conda-openmpi"
. tests/shim/mpi.sh
[[ -e $BUILD/conda-openmpi ]] || { echo '1..0 # SKIP it needs micromamba' && exit; }

for test in shim/lifecycle shim/loading driver/mpi/linking cli/beside-mpi; do
    subtest "$test" "tests/$test.t"
done

export PAPERS_MPI_LIMIT=4096

for mpi in "${mpis[@]}"; do
    expect "$mpi: mpi4py" 0 '^papers-mpi: calls summed over 2 ranks, on shm' \
        launch 2 papers mpi --strict "$BUILD/$mpi/bin/python" tests/shim/bindings.py
    all_offloaded Barrier Ibarrier Allreduce Allgather Bcast Fetch_and_op Allgatherv Iallreduce
    mpi_cc -I. -o "$scratch/cases" tests/shim/cases/*.c -lm
    expect "$mpi: every form of every collective" 0 '^passed request_progress' \
        launch 3 papers mpi --strict "$scratch/cases" forms persistent_order request_progress
    all_offloaded Gatherv Ialltoallw Iallreduce Allreduce_init
done

subtest "shims that are built on first use" tests/shim/building.sh
done_testing
