#!/bin/bash
# limit: 400
# Boxes that are reset and cables that are pulled in mid-job, on the firmware in the emulator.
set -u
# shellcheck source=tests/firmware/engine/nodes.sh
. tests/firmware/engine/nodes.sh

# One tree serves every job: ranks 0 and 1 are on the child box, and rank 2 is on the root.
export PAPERS_EMU_LAYOUT='(ll)l' PAPERS_BOX=emu
[[ ${1-} == inside ]] || {
    papers emu --keep 3 "$0" inside
    exit
}

job() { run papers run --keep-going -n 3 "$node" "$@"; }

next_job_works() {
    job
    check "and the next job works" ended '0 1 2' 0
}

for cable in 2 0 1; do
    PAPERS_SIZE=3 PAPERS_EMU_CABLE=$cable "$node" >"$scratch/$cable" &
done
wait
output=$(cat "$scratch"/[012])
check "ranks follow from the cabling" \
    test "$(grep -Ec '^cable (.) has rank \1$|ends with 0' <<<"$output")" = 6

# Only one has a timeout, since the first to leave changes the answer. It tries until both are there.
PAPERS_SIZE=3 PAPERS_EMU_CABLE=1 "$node" >/dev/null &
names_ports() {
    PAPERS_SIZE=3 PAPERS_EMU_CABLE=0 PAPERS_TIMEOUT=0.3 run "$node"
    matches "$output" '2 of 3 .* has 2 on port 0; nobody .* port 1, port 2, port 3, USB$'
}
check "with no ranks, a timeout names the ports that are missing" eventually names_ports
kill $! && wait $! 2>/dev/null

job 'after 20us reset box1'
check "a child box is reset: its nodes lose the box" ended '0 1' -13
check "the node on the root learns which ranks were cut off" ended 2 -6 'ranks 0, 1 died'
next_job_works

job 'after 30us reset box0'
check "the root is reset: every node loses the box" ended '0 1 2' -13
next_job_works

job 'after 10us unplug box1'
check "an uplink is pulled: the nodes below it are told why" ended '0 1' -13 'lost its parent'
check "and the rest learn of them" ended 2 -6 'ranks 0, 1 died'
papers emu plug box1
next_job_works

job kill
check "a node is killed: the nodes on another box learn its rank" ended '0 1' -6 'rank 2 died'
next_job_works

run papers emu get box0.boots
check "the root booted only when it was reset" ended_with 0 '^2$'
done_testing
