#!/bin/bash
# papers-broker is a program of its own, and the library finds it. See also tests/mk/install.t.
# shellcheck source=tests/driver/box/broker/steps.sh
. tests/driver/box/broker/steps.sh

root=$PWD broker=$BUILD/lib/papers/papers-broker
export PAPERS_JOB=broker-$$ PAPERS_BOX=emu PAPERS_SIZE=1

afresh
"$BUILD/tests/interrupted" wait <"$root/Makefile" >rank-file 2>&1 7>rank-file 200>rank-file &
rank=$!
eventually test -e opened
pid=$(daemons papers-broker)
check "the broker is not a copy of the rank" test "/proc/$pid/exe" -ef "$broker"
check "nor its child" test -z "$(pgrep -P $rank)"
output=$(ls -l "/proc/$pid/fd")
check "and has none of its files" test -z "$(grep -E 'rank-file|Makefile' <<<"$output")"
OTHER_VERSION=cable expect "it refuses another version's rank" 1 'in use by another version' \
    "$BUILD/tests/papers-other-version" barrier
touch end
wait
check "it ends with its last rank" eventually no_daemons

# The first rank of a host decides what kind its cable is.
has_broker() { [[ -n $(daemons papers-broker) ]]; }
for kinds in 'emu emu:usb six-wire' 'emu:usb emu USB'; do
    read -r first second kind <<<"$kinds"
    job=(env PAPERS_SIZE=2 PAPERS_EMU_SHARE=2 PAPERS_TIMEOUT=60)
    "${job[@]}" PAPERS_RANK=0 papers barrier --box "$first" &
    eventually has_broker
    expect "a rank on $second cannot share the cable of one on $first" 1 "in use as a $kind cable" \
        "${job[@]}" PAPERS_RANK=1 papers barrier --box "$second"
    expect "  and the job goes on" 0 '' "${job[@]}" PAPERS_RANK=1 papers barrier --box "$first"
    wait
    eventually no_daemons
done

expect "it starts with the standard streams closed, and SIGCHLD ignored" 0 '' \
    bash -c "trap '' CHLD; exec papers barrier <&- >&- 2>&-"
expect "a static program finds the build tree's" 0 finished \
    sh -c "cp '$BUILD/tests/interrupted' . && ./interrupted wait"

expect "by hand, it says what it is for" 2 'libpapers starts it' "$broker"
PAPERS_BROKER=nowhere expect "a missing one is named" 1 'cannot find papers-broker' papers barrier
PAPERS_BROKER=rank-file expect "and one that cannot run" 1 'cannot run .*rank-file' papers barrier
PAPERS_BROKER=/bin/false expect "and one that fails" 1 'does not start' papers barrier
done_testing
