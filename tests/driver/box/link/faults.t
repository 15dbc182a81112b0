#!/bin/bash
# suite: link
# limit: 14400
# Noise on the wires of the real firmware. LINK_FAULTS is how many calls get a fault, LINK_SEED gives
# other ones, and `make soak` tries 100,000.
set -u
# shellcheck source=tests/tap.sh
. tests/tap.sh

export PAPERS_BOX=emu PAPERS_TIMEOUT=300
calls=${LINK_FAULTS:-2400} seed=${LINK_SEED:-1}

# play NODES SCENE [NUMBER...]
play() { run papers run -n "$1" "$BUILD/tests/faulted_node" "${@:2}"; }

# noisy LAYOUT WHERE: half of the calls. One corrupted frame in 65,536 may pass, and end its job.
noisy() {
    local nodes=4 rounds=300 jobs failed=0 rejected=0 job
    jobs=$(((calls / 2 + nodes * rounds - 1) / (nodes * rounds)))
    for ((job = 0; job < jobs; job++)); do
        PAPERS_EMU_LAYOUT=$1 play $nodes noise $rounds $((seed++))
        if ((status == 0)); then
            rejected=$((rejected + ${output##*rejected=}))
        else
            failed=$((failed + 1))
            echo "# seed $((seed - 1)): ${output//$'\n'/; }"
        fi
    done
    check "$2: $((jobs * nodes * rounds)) calls get a fault, and $failed of $jobs jobs go wrong" \
        test $failed -le $((jobs * nodes * rounds / 32768))
    check "$2: the first port refused $rejected frames" test $rejected -gt $((jobs * rounds / 20))
}

noisy llll "one box"
noisy 'll(ll)' "a tree"

play 2 bursts 100 "$seed"
check "a burst every 120 us gives no early barrier, no wrong vote and no error" ended_with 0 '^rounds=[0-9]{2}'

for change in 9 25; do
    play 2 leaving $change
    check "noise at edge $change of a node's farewell does not make it a death" ended_with 0 ''
done
done_testing
