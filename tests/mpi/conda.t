#!/bin/bash
# What only conda-forge's MPIs can show. `make test-shim-conda` runs this.
. tests/mpi/mpi.sh
export PAPERS_MPI_LIMIT=4096

for mpi in "${mpis[@]}"; do
    expect "$mpi: mpi4py" 0 '^papers-mpi: calls summed over 2 ranks, on shm' \
        launch 2 papers mpi --strict "$BUILD/$mpi/bin/python" tests/mpi/bindings.py
    all_offloaded Barrier Ibarrier Allreduce Allgather Bcast Fetch_and_op
done

mpi=conda-mpich
mpi_compile mpicc_abi -D_GNU_SOURCE -o "$scratch/standard" tests/mpi/loading/work.c -ldl
expect "MPI 5's standard ABI runs on plain MPI" 0 'plain MPI: .*libmpi_abi' \
    launch 2 papers mpi "$scratch/standard"
done_testing
