#!/bin/bash
# suite: mpi
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh
exec tests/driver/conformance/run --box mpi --fatal-death --launcher "$mpich" --nodes 1,2,8 --scale 4
