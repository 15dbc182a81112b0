#!/bin/bash
# suite: mpi
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh
exec tests/driver/conformance/run --box mpi --fatal-death --launcher "$openmpi" --nodes 2,5 --scale 4
