#!/bin/bash
# suite: mpi
# Debian's HPC Challenge, which checks its own results, on the Open MPI shim.
. tests/shim/mpi.sh
mpi=openmpi
time_limit=180
export PAPERS_MPI_LIMIT=4096 # the built-in limits would leave streams of rooted calls to Open MPI

# Its input is one value a line, after two lines of title: a 2 x 2 grid and a matrix of order 256.
cd "$scratch" || exit
printf '%s\n' title title HPL.out 8 1 256 1 32 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 \
    separator 0 0 0 0 >hpccinf.txt

expect "hpcc runs" 0 '^total offloaded=' launch 4 papers mpi --strict hpcc
for call in Barrier Bcast Reduce Allreduce Gather; do
    counts "MPI_$call" "$some" '[0-9]+'
done
counts total '[0-9]{4,}' '[0-9]+'
grep '^total' <<<"$output" | sed 's/^/# /'

output=$(<hpccoutf.txt)
for result in Success=1 MPIRandomAccess_Errors=0 MPIRandomAccess_LCG_Errors=0 PTRANS_residual=0; do
    check "it reports $result" matches "$output" "^$result\$"
done
check "no residual check failed" test -z "$(grep FAILED <<<"$output")"
done_testing
