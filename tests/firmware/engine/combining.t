#!/bin/bash
# limit: 300
# Fetch&Adds on one cell combine in the firmware of a child box, by its own counters.
set -u
# shellcheck source=tests/firmware/engine/nodes.sh
. tests/firmware/engine/nodes.sh

export PAPERS_EMU_LAYOUT='(lll)' PAPERS_BOX=emu
[[ ${1-} == inside ]] || {
    papers emu --keep 3 "$0" inside
    exit
}

run papers run -n 3 "$node" tickets
check "three nodes under one box draw each ticket once" ended '0 1 2' 0
run "$node" combining
read -r received passed <<<"$output"
check "of its $received requests, the box passes $passed to the root" \
    test "$status" = 0 -a "$received" -ge 90 -a $((4 * passed)) -le $((3 * received))
run papers run -n 3 "$node" swaps
check "swaps, which cannot combine, starve nobody" ended '0 1 2' 0
done_testing
