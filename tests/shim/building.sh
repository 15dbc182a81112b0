#!/bin/bash
# Part of conda.t: an installed copy with no shim builds the one that a program needs.
. tests/shim/mpi.sh
prefix="$scratch/a prefix"
export PAPERS_CACHE="$scratch/a cache" PAPERS_MPI_LIMIT=4096
unset MAKEFLAGS MPICC
make install-mpi "PREFIX=$prefix" "BUILD=${BUILD#"$PWD/"}" >/dev/null
rm "$prefix"/lib/libpapers-shim-*
PATH=$prefix/bin:$PATH
builds() { test "$(grep -c 'building a shim' <<<"$output")" = "$1"; }

mpi=conda-mpich
mpi_compile mpicc_abi -D_GNU_SOURCE -I. -Iinclude -pthread -o "$scratch/cases" tests/shim/cases/*.c -lm
standard=(papers mpi "$scratch/cases")

CC=false expect "with no compiler, a line says what to do" 0 \
    '^papers-mpi: using plain MPI: no shim fits .*libmpi_abi.* set MPICC' launch 2 "${standard[@]}" basic
check "  and the program runs" matches "$output" '^passed basic'
PAPERS_CACHE=/dev/null/x PAPERS_MPI_STRICT=1 run launch 1 "${standard[@]}" basic
check "--strict fails instead, as it does with no cache" failed_with 'error: no shim fits .*set PAPERS_CACHE'

MPICC=mpicc.openmpi expect "the standard ABI gets a shim from its own compiler" 0 'building a shim .*mpicc_abi' \
    launch 3 "${standard[@]}" movement reductions same_bits ibarrier
check "  which one rank builds" builds 1
all_offloaded "${collectives[@]}"
expect "the next run finds it" 0 '^passed window_locks' \
    launch 2 "${standard[@]}" window_{counter,operators,datatypes,locks}
check "  in the cache" builds 0

mpi=conda-openmpi
cp "$BUILD/lib/libpapers-shim-mpich.so" "$prefix/lib/libpapers-shim-openmpi.so"
expect "mpi4py gets one, in place of one that does not fit" 0 'building a shim .*libmpi.so.40' \
    launch 2 papers mpi --strict "$BUILD/$mpi/bin/python" tests/shim/bindings.py
all_offloaded Barrier Ibarrier Allreduce Allgather Bcast Fetch_and_op
done_testing
