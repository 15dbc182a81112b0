#!/bin/bash
# papers-music on shm, without real time: the built-in piece, users' files, and bad input.
samples=${MIDI_SAMPLES:+$(realpath -m "$MIDI_SAMPLES")}
# shellcheck source=tests/examples/music/common.sh
. tests/examples/music/common.sh

play() { papers run -n 4 papers-music --quiet "$@"; }

expect "the built-in piece plays" 0 "^380 notes, 65.9 s" play --wav canon.wav --log canon.csv
expect "its WAV has the right pitches and onsets, and no clicks" 0 "^380 notes" \
    listen canon.wav <canon.csv
check "what was played is the score" \
    same "$(column 1-5 canon.csv)" "$(papers-music --list | cut -f1-5 | tr '\t' ,)"
check "it has four voices" same "$(column 3 canon.csv | sort -u | xargs)" "1 2 3 4"
check "every node has a fair share" \
    same "$(column 6 canon.csv | sort | uniq -c | awk '$1 > 30 { print $2 }' | xargs)" "0 1 2 3"

expect "--no-sync says what it models" 0 "modelled: clocks up to 5000 ppm" \
    play --no-sync --wav apart.wav --log apart.csv
check "without the box the nodes drift audibly apart" holds "$(skew worst) > 300000"
check "the notes go to other nodes each time" \
    test "$(column 6 canon.csv)" != "$(column 6 apart.csv)"

write_midi scale.mid {0,10,20,30,40,50,60,70}000:200:72
expect "--drift 0 leaves only what was measured" 0 "\(measured\)" \
    play --no-sync --drift 0 --wav scale.wav scale.mid
run play --no-sync --wav scale.wav --log scale.csv scale.mid
expect "each onset is late by its node's lateness" 0 "8 onsets" listen scale.wav <scale.csv

expect "an excerpt replaces a longer WAV" 0 "^4 notes" \
    play --from 8 --to 10 --wav canon.wav --log canon.csv
expect "and is whole" 0 "^4 notes" listen canon.wav <canon.csv

papers-music --to 2 --wav /dev/stdout --log piped.csv 2>/dev/null | cat >piped.wav
expect "a WAV can go down a pipe" 0 "^2 notes" listen piped.wav <piped.csv

write_midi long.mid 0:100:60 299000:1000:60
expect "five minutes render without waiting" 0 "300.0 s" timeout 100 papers run -n 4 \
    papers-music --wav /dev/null long.mid
write_midi silent.mid
expect "a file with no notes gives an empty WAV" 0 "^0 notes" play --wav silent.wav silent.mid
expect "one node can play alone" 0 "on 1 node," papers-music --wav alone.wav --to 1

expect "a build without ALSA writes a WAV" 0 "no sound card.*no ALSA" \
    papers run -n 2 papers-music-none --to 2 --log fallback.csv
check "and one without FluidSynth says how to get it" matches "$output" "^sound: one tone.*libfluidsynth-dev"
expect "the WAV holds the music" 0 "^2 notes" listen papers-music.wav <fallback.csv

expect "--list needs no box" 0 $'^10.000000\t0.200000\t1\t72\t100\tC5$' \
    env PAPERS_BOX=absent papers-music --list scale.mid

# refuses NAME STATUS REGEX ARGUMENT...: one node gives the cause, and all of them exit.
refuses() {
    run play "${@:4}"
    output+=$'\n'"messages: $(grep -c '^papers-music:' <<<"$output")"
    check "it refuses $1" refused_once "$2" "$3"
}
refused_once() { ended_with "$1" "$2" && matches "$output" '^messages: 1$'; }

cp scale.mid huge.mid
truncate -s $((16 * 1024 * 1024)) huge.mid
expect "a file of 16 MiB is read" 0 C5 papers-music --list huge.mid
truncate -s +1 huge.mid
write_midi slow.mid 0:20000000:60
write_midi dense.mid 0:{1..1025}:60
refuses "one byte more" 1 "the limit is 16 MiB" huge.mid
refuses "an endless file" 1 "the limit is 16 MiB" /dev/zero
refuses "a file that is not MIDI" 1 "canon.csv: not a MIDI file" canon.csv
refuses "a missing file" 1 "absent.mid: No such file" absent.mid
refuses "a folder" 1 "Is a directory" .
refuses "a piece of over four hours" 1 "5.6 hours" slow.mid
refuses "too many notes at once" 1 "1025 notes at once" dense.mid
refuses "an unwritable WAV" 1 "cannot write absent/out.wav" --wav absent/out.wav
refuses "a full disk" 1 "No space left" --wav /dev/full --to 1
refuses "to overwrite its input" 1 "would overwrite" --wav ./scale.mid scale.mid
check "which is unharmed" cmp -s -n "$(stat -c %s scale.mid)" scale.mid huge.mid
ln scale.mid linked.wav
refuses "to overwrite it by a link" 1 "would overwrite" --wav linked.wav scale.mid
refuses "a song in the place of --wav's name" 1 "would overwrite a MIDI file" --wav scale.mid
ln -s new.wav new.csv
refuses "one new file for both outputs" 1 "the same file" --wav ./new.wav --log new.csv
cp canon.wav before.wav
short_of_room() { (trap '' XFSZ && ulimit -f 2000 && papers run -n 1 papers-music --quiet "$@"); }
expect "a WAV that does not fit fails" 1 "File too large" short_of_room --wav canon.wav
check "and leaves the old one" cmp canon.wav before.wav
write_midi taps.mid {1..1100}00:200000:60:9
expect "drums that are held do not add up" 0 "^1100 notes" play --log taps.csv --wav /dev/null taps.mid
refuses "an unknown option" 2 "unknown option --loud" --loud
refuses "a bad number" 2 "--latency must be a time" --latency nan

if [[ -f $samples/expected.tsv ]]; then
    while read -r name notes; do
        run papers-music --list "$samples/$name"
        check "$name has $notes notes" same "$status $(grep -c . <<<"$output")" "0 $notes"
    done < <(tail -n +2 "$samples/expected.tsv")
else
    check "sample files # SKIP MIDI_SAMPLES names no folder with an expected.tsv" true
fi

done_testing
