#!/bin/bash
# suite: fuzz
# limit: 600
. tests/tap.sh

fuzz "the engine and the client survive" fuzz_engine 15000 -max_len=256 -len_control=20 -timeout=60
done_testing
