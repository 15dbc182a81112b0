#!/bin/bash
# suite: fuzz
# limit: 600
# shellcheck source=tests/tap.sh
. tests/tap.sh

fuzz "both ends of the link survive" fuzz_link 500 -max_len=256 -len_control=0 -timeout=60
done_testing
