#!/bin/bash
# What papers-music makes of programs and controllers: with its own tone, and against FluidSynth.
analyser=$PWD/tests/examples/music/analyse.py
# shellcheck source=tests/examples/music/common.sh
. tests/examples/music/common.sh

analyse() { OPENBLAS_NUM_THREADS=1 /usr/bin/python3 "$analyser" "$@"; }

# measure WAV FROM:TO...: sets left, right and hertz, each with an item for each span.
measure() {
    left=() right=() hertz=()
    output=$(analyse spans "$@")
    while read -r l r h; do left+=("$l") right+=("$r") hertz+=("$h"); done <<<"$output"
}

write_midi tone.mid 0:300:69 \
    500=b00732 500:300:69 900=b00764 \
    1000=b00a00 1000:300:69 \
    1500:300:69 1550=e07f7f \
    2000=b06500 2000=b06400 2000=b0060c 2000=e00000 2000:300:69 \
    2500=b07900 2500=b0407f 2500:100:69 3000=b04000 \
    3500:100:69 3600=b0407f 4000:100:69
run papers-music --wav tone.wav tone.mid
measure tone.wav 100:300 600:800 1100:1300 1600:1800 2100:2300 2800:3000 3100:3400 3700:4000
check "half the volume gives the tone a quarter of the level" \
    holds "${left[1]} / ${left[0]} > 0.24 && ${left[1]} / ${left[0]} < 0.26"
check "it pans" holds "${left[0]} == ${right[0]} && ${left[2]} > ${left[0]} && ${right[2]} == 0"
check "it bends by a tone, or by the range that is set, until a reset" \
    same "${hertz[*]:2:4}" "440 494 220 440"
check "the pedal holds a note until it is lifted" holds "${left[5]} > 1000 && ${left[6]} == 0"
check "and does not catch one that was released just before it" same "${left[7]}" 0
run papers-music --wav tone.wav --from 2 --to 2.4 tone.mid
measure tone.wav 100:300
check "an excerpt keeps the controls that came before it" same "${right[0]} ${hertz[0]}" "0 220"

music=$BUILD/bin/papers-music
run "$music" --wav /dev/null --to 0.1
if matches "$output" 'this build has no FluidSynth'; then
    check "General MIDI # SKIP built without FluidSynth" true
    done_testing
    exit
fi
check "where FluidSynth is installed, it plays" matches "$output" '^sound: General MIDI, from /'

# A piano, a flute, a bass and drums. Under the pedal a key is struck again, and a closed hi-hat
# chokes an open one: each by the next node.
programs=("0=c149" "0=c221")
volume=("0=b20750" "900=b10b40")
pan=("0=b00a10" "0=b10a70")
pedal=("100=b0407f" "1500=b04000")
bend=("600=e17f7f" "1200=e10020")
drums=(50:50:46:9 180:50:42:9 700:50:38:9 1400:50:36:9)
notes=(0:150:60 300:150:64 400:100:64 800:150:67 220:1400:79:1 20:500:36:2 520:500:36:2 1100:600:43:2)
song() { write_midi "$1" "${programs[@]}" "${volume[@]}" "${pan[@]}" "${pedal[@]}" "${bend[@]}" \
    "${drums[@]}" "${notes[@]}" 2500=ff0100; }
reference() { song "$1.mid" && fluidsynth -qni -r 44100 -F "$1.wav" "$1.mid" >/dev/null 2>&1; }

# What is left is the dither, and a note's first block, which depends on its voice's last use.
reference whole
for nodes in 4 20; do
    run punctual $nodes whole.mid parts.wav
    gap=$(analyse waveform parts.wav whole.wav)
    check "the parts of $nodes nodes, mixed, are FluidSynth's own samples ($gap dB)" holds "$gap < -33"
done

write_midi hats.mid 50:20:46:9 100:20:42:9 600=ff0100
fluidsynth -qni -r 44100 -F hats.wav hats.mid >/dev/null 2>&1
run punctual 2 hats.mid parts.wav
gap=$(analyse waveform parts.wav hats.wav)
check "a closed hi-hat on one node chokes an open one on another ($gap dB)" holds "$gap < -18"

without() {
    local -a "$1"
    reference without
    gap=$(analyse spectrum without.wav whole.wav)
    holds "$gap > -18"
}
# Of the song's features, these two change its spectrum least.
for feature in pedal drums; do
    check "the analysis would notice a song without its $feature" without $feature
done

# A node that the machine holds up is recorded as late as it was, so that take is not used.
is_alike() {
    run papers run -n 3 "$music" --quiet --wav job.wav whole.mid
    gap=$(analyse spectrum job.wav whole.wav)
    holds "$status == 0 && $gap < -20"
}
check "a job's recording has FluidSynth's spectrum" eventually is_alike

head -c 100000 /usr/share/sounds/sf2/default-GM.sf2 >cut.sf2
for case in "absent.sf2|No such file" "whole.mid|not a SoundFont" ".|not a SoundFont" "cut.sf2|truncated"; do
    expect "--soundfont ${case%|*} is refused" 1 "^papers-music: .*${case#*|}" \
        "$music" --wav job.wav --soundfont "${case%|*}"
    check "in one line" same "$(wc -l <<<"$output")" 1
done

if [[ -f $BUILD/tests/model_card.so ]]; then
    for node in 0 1; do
        echo "pcm.tape$node { type file; file \"tape$node.wav\"; format wav; slave.pcm { type null } }"
    done >"$ALSA_CONFIG_PATH"
    write_midi organ.mid 0=c013 0=b00a00 0:300:{60..79}
    expect "the instruments play on sound cards" 0 "^sound: General MIDI" \
        papers run -n 2 "$music" --device tape%r organ.mid
    measure tape1.wav 0:3000
    check "and the controls reach the node that has no file" \
        holds "${left[0]} > 100 && ${left[0]} > 4 * ${right[0]}"
fi
done_testing
