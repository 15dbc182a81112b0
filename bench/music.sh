#!/bin/bash
# The music demo's figures: how long a five-minute song takes to render in the tone, and the skew between nodes.
# shellcheck source=tests/examples/music/common.sh
. tests/examples/music/common.sh
set -eo pipefail

# report LABEL NODES ARGUMENT...
report() {
    printf '%s, %s nodes: ' "$1" "$2"
    papers run -n "$2" papers-music --quiet --wav out.wav "${@:3}" | grep '^skew'
}

# 12,000 notes, each at a time of its own, and 20 at once.
mapfile -t notes < <(awk 'BEGIN { for (i = 0; i < 12000; i++) print 25 * i ":500:" 40 + i * 7 % 48 }')
write_midi song.mid "${notes[@]}"
TIMEFORMAT='five minutes rendered in %2R s'
time report "no waiting" 4 song.mid

report "real time" 4 --live --to 2 song.mid
PAPERS_SPIN=1 report "real time, spinning" 2 --live --to 2 song.mid
report "real time, no box" 4 --live --no-sync --drift 0 --to 2 song.mid
report "the Canon, no box" 4 --no-sync
