#!/bin/bash
# suite: link
# Model-checks the link with spin. Each model must also fail once a rule is taken out of it.
# shellcheck source=tests/tap.sh
. tests/tap.sh

models=$PWD/tests/driver/box/link

# verify MODEL [MACRO]
verify() (
    cd "$scratch" &&
        spin ${2:+"-D$2"} -a "$models/$1.pml" &&
        cc -w -DSAFETY -DNOREDUCE -o pan pan.c &&
        ./pan
)

complete_and_clean() { ended_with 0 'errors: 0$' && ! matches "$output" 'too small|not completed'; }

run verify handshake
check "the handshake delivers each message once, in order, and never sticks" complete_and_clean
expect "without the sequence check and resumption it fails" 0 'assertion violated' \
    verify handshake BREAK_RESUME
expect "without polls it sticks" 0 'invalid end state' verify handshake BREAK_POLL
expect "with a bare token after a frame in doubt it fails" 0 'assertion violated' \
    verify handshake BREAK_TOKEN

run verify barrier
check "no one lying wire, and no loose ones, release the barrier early" complete_and_clean
expect "with one wire up they do" 0 'assertion violated' verify barrier BREAK_UP
expect "with one wire down they do" 0 'assertion violated' verify barrier BREAK_DOWN
expect "and so they do if a frame does not hold it back" 0 'assertion violated' verify barrier BREAK_HOLD

done_testing
