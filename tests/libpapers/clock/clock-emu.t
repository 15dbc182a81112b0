#!/bin/bash
# suite: emu
# The common clock on the emulated box, against true time, with each crystal off by up to 50 ppm.
# CLOCK_SECONDS=60 runs the whole minute.
. tests/tap.sh

export PAPERS_BOX=emu PAPERS_EMU_DRIFT=50 PAPERS_EMU_PACE=1000 PAPERS_EMU_REPORT=$scratch/report
export PAPERS_EMU_PATIENCE_MS=60000 # or time races on while a crowded machine starves a node

# agree NAME NANOSECONDS NODES: the nodes are that close, and each is within its own stated error.
agree() {
    local apart bound beyond samples drift
    run papers run -n "$3" "$BUILD/tests/clock_samples" "${CLOCK_SECONDS:-0.2}"
    ((status)) || run awk -v share="${PAPERS_EMU_SHARE:-1}" -f tests/libpapers/clock/true_time.awk \
        "$scratch/report" - <<<"$output"
    read -r apart _ _ _ _ _ _ _ bound beyond _ samples _ _ drift _ <<<"${output//,/}"
    check "$1: $output" test "$status $beyond" = "0 0" -a "$apart" -lt "$2" \
        -a "$bound" -lt $((3 * $2)) -a "$samples" -gt "$3" -a "$drift" -gt 10
}

PAPERS_EMU_LAYOUT='l(l(ll))' agree "Pi 4s on three levels" 1000 4
PAPERS_EMU_LAYOUT='l(l)' PAPERS_EMU_COST=pi5 agree "Pi 5s on two" 1000 2
PAPERS_EMU_SHARE=2 agree "two ranks on each cable" 1000 4
PAPERS_BOX=emu:usb agree "USB" 100000 2
PAPERS_BOX=emu:hid agree "HID" 1000000 2

PAPERS_EMU_LAYOUT='l(l)' expect "the clock's calls, amid traffic on a tree" 0 '^offset' \
    papers run -n 2 "$BUILD/tests/clock_node"
done_testing
