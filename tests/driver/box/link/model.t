#!/bin/bash
# suite: link
# Model-checks the link with spin. The model must also fail once a rule is taken out of it.
# shellcheck source=tests/tap.sh
. tests/tap.sh

model=$PWD/tests/driver/box/link/window.pml

# verify [MACRO]
verify() (
    cd "$scratch" &&
        spin ${1:+"-D$1"} -a "$model" &&
        cc -w -DSAFETY -DNOREDUCE -o pan pan.c &&
        ./pan -m100000
)

complete_and_clean() { ended_with 0 'errors: 0$' && ! matches "$output" 'too small|not completed'; }

run verify
check "each message comes once and in order, and none is acknowledged unseen" complete_and_clean
expect "without the check of a frame's number it fails" 0 'assertion violated' verify BREAK_NUMBER
expect "and if an arrival does not show what its node has received" 0 'assertion violated' \
    verify BREAK_TOKEN
expect "if the node never asks again, it sticks" 0 'invalid end state' verify BREAK_ASKING
done_testing
