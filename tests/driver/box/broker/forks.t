#!/bin/bash
# A forked child is no node, on any box.
# shellcheck source=tests/driver/box/broker/steps.sh
. tests/driver/box/broker/steps.sh

node=$BUILD/tests/forking

for box in shm emu emu:usb emu:usb/2 mpi; do
    check "$box: a child cannot use or close its parent's node" job_finishes $box 2 "$node" close
    [[ $box == mpi ]] || check "$box: nor hide its death" job_finishes $box 2 "$node" fork
done
check "a broker also sees past a child of clone()" job_finishes emu/2 2 "$node" clone

PAPERS_TRACE=$scratch/trace check "a traced job may fork" job_finishes shm 2 "$node" close
expect "and the child adds nothing to the trace" 0 '^1$' grep -c '"name":"rank 1"' "$scratch/trace"
done_testing
