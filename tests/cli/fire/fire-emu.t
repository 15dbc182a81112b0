#!/bin/bash
# suite: emu
# papers fire and papers clock on the emulated box.
# shellcheck disable=SC2016 # the nodes' own shells expand these
# shellcheck source=tests/cli/fire/nodes.sh
. tests/cli/fire/nodes.sh

check_reset() {
    local last
    new_job 2
    for rank in 0 1; do start $rank --every 50ms --rejoin; done
    eventually has_lines 0 3
    papers emu reset box0
    check "a box that was reset is noticed" eventually said 0 'clock has jumped'
    check "and the nodes start again" eval 'fires_on 0 && fires_on 1'
    stop_nodes
    last=$(sort -n "$scratch"/out? | uniq -d | tail -1)
    check "with later rounds, at one time" test "${last% *}" -gt 2
    check "and none twice" test -z "$(cut -d' ' -f1 "$scratch/out0" | sort | uniq -d)"
}

# Rank 1 is two boxes below the root, and its own box never hears of the reset.
check_jobs() {
    local first second third
    fire_once() { papers run -n 2 papers fire | cut -d' ' -f2 | uniq -d; }
    first=$(fire_once) second=$(fire_once)
    check "the clock runs on from one job to the next" test "$second" -gt "$first"
    papers emu run 5s
    papers emu reset box0
    papers emu run 300ms
    third=$(fire_once)
    check "and after a reset, all follow the root's new one" test "$third" -lt 5000000000
}

export PAPERS_BOX=emu PAPERS_EMU_DRIFT=50
if (($#)); then
    export PAPERS_JOB=$2
    "check_$1"
    done_testing
    exit
fi

PAPERS_EMU_PACE=1000 run papers run -n 2 papers fire --every 1s --count 3 -- sh -c 'echo $PAPERS_ROUND $PAPERS_TIME'
check "all fire each round" matches "$status $(sort <<<"$output" | uniq -c | xargs)" '^0( 2 [0-2] [0-9]+){3}$'
expect "papers clock labels its figures" 0 '\(emulated\)' papers run -n 2 papers clock
subtest "nodes die and return" "$0" deaths "fire-$$"
subtest "the box is reset" papers emu --job "reset-$$" --keep 2 "$0" reset "reset-$$"
PAPERS_EMU_LAYOUT='l((l))' subtest "jobs on a tree" papers emu --job "jobs-$$" --keep 2 "$0" jobs "jobs-$$"
done_testing
