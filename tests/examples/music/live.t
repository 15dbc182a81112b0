#!/bin/bash
# papers-music in real time, on shm. Bounds on time are wide, and apply to medians.
# shellcheck source=tests/examples/music/common.sh
. tests/examples/music/common.sh

write_midi beats.mid {0,2,4,6,8,10,12}00:60:81

began=$EPOCHREALTIME
expect "--live plays with --wav" 0 "^7 notes" \
    papers run -n 3 papers-music --live --drift 100000 --wav live.wav --log live.csv beats.mid
check "it takes the piece's time" holds "$EPOCHREALTIME - $began > 1.26"
check "the common clock holds the nodes together, whatever their own do" holds "$(skew median) < 30000"
run papers run -n 3 papers-music --live --drift 100000 --no-sync --wav apart.wav beats.mid
check "without it they part" holds "$status == 0 && $(skew worst) > 60000"

# No launcher here, so the survivors have to end by themselves.
write_midi drone.mid 0:600000:{60..75}
for rank in 0 1 2; do
    PAPERS_JOB=music-$$ PAPERS_SIZE=3 PAPERS_RANK=$rank papers-music --live --wav drone.wav \
        drone.mid >"node$rank.txt" 2>&1 &
    nodes[rank]=$!
done
eventually grep -q green node0.txt
{ kill -KILL "${nodes[1]}" && wait "${nodes[1]}"; } 2>/dev/null
for rank in 0 2; do
    wait "${nodes[rank]}"
    check "node $rank ends when another dies during a long note" same $? 1
done
check "one node says why" same "$(cat node?.txt | grep -c '^papers-music:')" 1
check "no WAV is left half made" test ! -e drone.wav

if [[ ! -f $BUILD/tests/model_card.so ]]; then
    check "sound cards # SKIP built without ALSA" true
    done_testing
    exit
fi

cat >"$ALSA_CONFIG_PATH" <<END
pcm.tape0 { type file; file "tape0.wav"; format wav; slave.pcm { type null } }
pcm.tape1 { type file; file "tape1.wav"; format wav; slave.pcm { type null } }
pcm_type.model.lib "$BUILD/tests/model_card.so"
pcm.card0 { type model; log "heard0.txt"; ppm 1000 }
pcm.card1 { type model; log "heard1.txt"; ppm -1000; reported_ms 150; hidden_ms 100 }
END

expect "with no sound card it writes a WAV" 0 "^wrote papers-music.wav" \
    papers run -n 2 papers-music beats.mid
expect "a device that is named must open" 1 'node 2: cannot play on ALSA device "tape2"' \
    papers run -n 3 papers-music --device tape%r beats.mid

# own_notes NODE: its notes from the log, moved to where its recording's first sound is.
own_notes() {
    local first
    first=$(perl -0777 -ne 'substr($_, 44) =~ /^\0*/; print $+[0] / 4 / 44100' "tape$1.wav")
    awk -F, -v OFS=, -v node="$1" -v first="$first" \
        'NR > 1 && $6 == node { $1 = first; $7 = 0; print }' tape.csv
}
write_midi chord.mid 0:400:{48,52,55,58,61,63,66,68,71,73,75,77,78,80,81,83}
expect "it plays through ALSA's file plug-in" 0 "^16 notes" \
    papers run -n 2 papers-music --device tape%r --log tape.csv chord.mid
for node in 0 1; do
    expect "node $node's device gets its notes, and no others" 0 " 0 strays" \
        listen "tape$node.wav" < <(own_notes "$node")
done

# With 16 notes to a chord, both nodes all but surely sound at every beat. The beats are uneven, so
# that no fixed error can make one pass for another.
write_midi chords.mid {0,130,400,570,900,1010,1370}:30:{70..85}
# shellcheck disable=SC2016 # each node expands its own rank
expect "it plays on cards that differ by 250 ms and 2,000 ppm" 0 "^112 notes" papers run -n 2 \
    bash -c 'exec papers-music --device card%r --latency $((PAPERS_RANK * 100)) chords.mid'
gap=$(awk 'NR == FNR { heard[NR] = $1; next }
    { best = 9; for (i in heard) if ((heard[i] - $1) ^ 2 < best ^ 2) best = heard[i] - $1
      print (best < 0 ? -best : best) * 1000 }' heard0.txt heard1.txt | median)
check "they are heard together (median gap $gap ms)" holds "${gap:-99} < 20"

done_testing
