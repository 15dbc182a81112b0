#!/bin/bash
# papers_clock and papers_sleep_until on shm and mpi.
# shellcheck disable=SC2016,SC2086 # the nodes' own shells expand these; a launcher is several words
. tests/tap.sh
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh

node=$BUILD/tests/clock_node
expect "on shm" 0 '^offset 0 s$' papers run -n 3 "$node"

export PAPERS_BOX=mpi
expect "on mpi" 0 '^offset -?0 s$' papers run -n 2 "$node"
expect "while rank 0 is busy" 0 '^offset' papers run -n 2 "$node" busy "$scratch/threaded"
expect "even with no thread to answer for it" 0 '^offset' \
    papers run -n 2 "$BUILD/tests/unthreaded-mpich" busy "$scratch/unthreaded"

# A time namespace gives a host a clock of its own.
if unshare --map-current-user --time --monotonic 1 true 2>/dev/null; then
    expect "across hosts, it is rank 0's" 0 '^offset -2000 s$' with_open_stdin $mpich_hosts 3 \
        sh -c 'exec unshare --map-current-user --time --monotonic "${PMI_RANK}000" "$0"' "$node"
fi
done_testing
