#!/bin/bash
# suite: fuzz
# limit: 600
# shellcheck source=tests/tap.sh
. tests/tap.sh

fuzz "both ends of the link survive" fuzz_link 3000 -max_len=256 -len_control=20 -timeout=60
done_testing
