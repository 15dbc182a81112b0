#!/bin/bash
# suite: fuzz
# limit: 600
. tests/tap.sh

subtest "the reader's tests supply the first inputs" "$BUILD/tests/midi_files" "$scratch"
fuzz "the MIDI reader survives" fuzz_midi 300000 -max_len=512 -timeout=10 "$scratch"
done_testing
