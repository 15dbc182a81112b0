#!/bin/bash
# suite: mpi
# shellcheck source=tests/driver/mpi/scenes.sh
. tests/driver/mpi/scenes.sh

check_scenes openmpi "$openmpi_tcp"
done_testing
