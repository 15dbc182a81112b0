#!/bin/bash
# suite: emu
# limit: 600
# Ranks that are stopped or killed while they hold a cable's lock, at chosen instructions.
# CABLE_STOPS=1000 tries more of them.
set -u
# shellcheck source=tests/firmware/engine/nodes.sh
. tests/firmware/engine/nodes.sh

export PAPERS_EMU_DEATH=silent PAPERS_BOX=emu
stops=${CABLE_STOPS:-8}

# job RANKS-A-CABLE RANKS ARGUMENT...
job() {
    rm -f "$scratch/board"
    PAPERS_EMU_SHARE=$1 run papers run --keep-going -n "$2" "$BUILD/tests/rounds_node" \
        "$scratch/board" "${@:3}"
}

survived() { ended "$1" 0 && matches "$output" "stopped $2 times"; }

job 1 2 stop call 1 1 0 2500 sum
check "a rank alone on its cable is stopped with the lock, for longer than the box waits" \
    survived '0 1' 1
job 1 2 stop instruction "$stops" 1 $((4000 / stops + 1)) 0
check "and at $stops instructions under the lock" survived '0 1' "$stops"
job 2 4 stop instruction "$stops" 1 $((8000 / stops + 1)) 0
check "one that shares its cable holds up no other" survived '0 1 2 3' "$stops"
PAPERS_BOX=emu:usb job 2 4 stop instruction "$stops" 1 $((4000 / stops + 1)) 0
check "nor does one on USB" survived '0 1 2 3' "$stops"
job 2 4 stop call 6 1 1 150 draw
check "a stray write is no arrival, though its rank was stopped in a barrier" survived '0 1 2 3' 6
for sharing in 1 2; do
    job $sharing 4 stop call 6 2 3 0 gather
    check "$sharing a cable: no part of a long answer is lost" survived '0 1 2 3' 6
done

for ((depth = 300; depth < 4000; depth += 20000 / stops + 1)); do
    job 2 4 kill instruction 1 $depth 0 0 sum
    check "one that is killed $depth instructions in is named, and its host goes on" \
        ended '0 1 2' -6 'rank 3 died'
done
PAPERS_BOX=emu:usb job 2 4 kill instruction 1 300 0 0
check "and over USB too" ended '0 1 2' -6 'rank 3 died'
done_testing
