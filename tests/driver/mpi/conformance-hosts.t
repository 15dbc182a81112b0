#!/bin/bash
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh
exec tests/driver/conformance/run --box mpi --fatal-death --launcher "$mpich_hosts" --nodes 3
