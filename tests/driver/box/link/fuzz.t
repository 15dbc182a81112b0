#!/bin/bash
# suite: fuzz
# A short, seeded run of the frame parsers' fuzzer.
# shellcheck source=tests/tap.sh
. tests/tap.sh

fuzz "both ends' frame parsers survive" fuzz_frames 100000 -max_len=256
done_testing
