#!/bin/bash
# suite: mpi
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh
# MPI itself leaks.
export ASAN_OPTIONS=detect_leaks=0 LD_LIBRARY_PATH=$PWD/${BUILD:-build}/lib
exec tests/driver/conformance/run --box mpi --fatal-death --launcher "$openmpi_tcp" --nodes 4 \
    --program "${BUILD:-build}/asan/tests/conformance"
