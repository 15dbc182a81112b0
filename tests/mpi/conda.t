#!/bin/bash
# What only conda-forge's MPIs can show. `make test-shim-conda` runs this.
. tests/mpi/mpi.sh
export PAPERS_MPI_LIMIT=4096

for mpi in "${mpis[@]}"; do
    expect "$mpi: mpi4py" 0 '^papers-mpi: calls summed over 2 ranks, on shm' \
        launch 2 papers mpi --strict "$BUILD/$mpi/bin/python" tests/mpi/bindings.py
    all_offloaded Barrier Ibarrier Allreduce Allgather Bcast Fetch_and_op
done
done_testing
