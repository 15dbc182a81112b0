#!/bin/bash
# suite: link
# limit: 300
# Nodes that poll, and threads that wait, on the real firmware.
set -u
# shellcheck source=tests/tap.sh
. tests/tap.sh

export PAPERS_BOX=emu PAPERS_TIMEOUT=120
node=$BUILD/tests/faulted_node

for layout in lll 'l(ll)'; do
    PAPERS_EMU_LAYOUT=$layout expect "$layout: nodes that all poll a barrier are released" 0 '' \
        papers run -n 3 "$node" polls
done

undelayed() {
    [[ $status == 0 && $output =~ alone=([0-9]+)\ beside=([0-9]+) ]] &&
        ((BASH_REMATCH[2] < BASH_REMATCH[1] + 100000))
}
run papers run --no-pin -n 2 "$node" threads
check "a thread that waits in a barrier holds up no other ($output ns)" undelayed
done_testing
