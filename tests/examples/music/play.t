#!/bin/bash
# usage: play.t [BOX]
# A whole performance on one box, of a score that is small enough for an emulated one.
# shellcheck source=tests/examples/music/common.sh
. tests/examples/music/common.sh

box=${1:-shm}
play() { papers run --box "$box" -n 3 papers-music "$@"; }

# Two single notes, then a chord of more notes than there are nodes.
write_midi tiny.mid 0:200:69 400:200:76 800:300:{60,64,67,71}

# shellcheck disable=SC2016 # each node expands its own rank
expect "it plays a file that only node 0 has" 0 "^6 notes, 1.1 s, on 3 nodes, with box $box" \
    papers run --box "$box" -n 3 bash -c \
    '((PAPERS_RANK == 0)) || cd /; exec papers-music --wav tiny.wav --log tiny.csv tiny.mid'
label=measured
[[ $box == emu* ]] && label=emulated
check "it reports the skew" matches "$output" "^skew .* median [0-9.]+ us, worst [0-9.]+ us \($label\)"
check "the skew is above 0, and the worst is no less than the median" \
    holds "0 < $(skew median) && $(skew median) <= $(skew worst)"
check "the log holds the score" same "$(column 1,4 tiny.csv | xargs)" \
    "0.000000,69 0.400000,76 0.800000,60 0.800000,64 0.800000,67 0.800000,71"

leds=(red red red)
leds[$(column 6 tiny.csv | sed -n 2p)]="green E5"
check "the node with the note is green, and the others are red" \
    same "$(grep '^ *0.40 ' <<<"$output" | xargs)" "0.40 ${leds[*]}"

expect "the WAV has the notes' pitches and onsets" 0 "^6 notes, 6 pitches, 6 onsets" \
    listen tiny.wav <tiny.csv
expect "a semitone's error would be heard" 1 "5 pitches" \
    listen tiny.wav < <(sed 's/,76,/,77,/' tiny.csv)
expect "an error of 2 ms would be heard" 1 "5 onsets" \
    listen tiny.wav < <(sed 's/^0.400/0.402/' tiny.csv)

head -c 30 tiny.mid >cut.mid
expect "a truncated file ends every node" 1 "cut.mid: the file is truncated in track 1" play cut.mid
check "only one node says so" same "$(grep -c '^papers-music:' <<<"$output")" 1

done_testing
