#!/bin/bash
# Cells and signals after an unlucky order of events, and folds of unusual values.
. tests/tap.sh

corner() { papers run --keep-going -n 2 "$BUILD/tests/shm_corners" "$1"; }

expect "an allocation that times out takes no cells" 0 '^passed$' corner late-cells
expect "an absurd count of cells on one node fails on all" 0 '^passed$' corner absurd-count
expect "freed cells are back in the box when any member returns" 0 '^passed$' corner freed-cells
expect "a sender that only tries gets past a dead node" 137 '^passed$' corner dead-reader
expect "a signal that another thread is taking does not fill the window" 0 '^passed$' corner half-taken
expect "a scalar folds to the same bits as a vector, at every edge" 0 '^passed$' corner scalars
done_testing
