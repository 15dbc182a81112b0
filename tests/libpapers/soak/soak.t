#!/bin/bash
# suite: soak
# limit: 7200
# The soak test. SOAK_PERCENT scales it, SOAK_PARTS picks among "mixed killed emu", and SOAK_SEED
# gives other programs and faults.
. tests/tap.sh

percent=${SOAK_PERCENT:-0.5}
mixed=$BUILD/tests/soak
job=soak-$$
RANDOM=${SOAK_SEED:-1}

scaled() { awk -v n="$1" -v percent="$percent" 'BEGIN { printf "%d\n", n * percent / 100 + 0.999 }'; }
operations_done() { sed -n 's/^operations //p' <<<"$output" | grep . || echo 0; }
no_segment_is_left() { ! compgen -G "/dev/shm/papers-$EUID-*$job*" >/dev/null; }

soak_mixed() {
    local share count
    for share in 2:90000000 3:5000000 4:4000000 8:1000000; do
        count=$(scaled "${share#*:}")
        expect "$count mixed operations on ${share%:*} nodes" 0 "^operations $count$" \
            papers run --job "$job" -n "${share%:*}" "$mixed" "$count" "$RANDOM"
    done
}

# Only a kill may end these jobs, and any survivor must say who died.
ended_by_the_kill() {
    ((status == 137)) && ! matches "$output" 'WRONG|still running' &&
        { [[ $1 == all ]] || matches "$output" "rank $1 died"; }
}

soak_killed() {
    local jobs bad=0 nodes victim moment
    jobs=$(scaled 1000)
    for ((i = 0; i < jobs; i++)); do
        nodes=$((2 + RANDOM % 5))
        victim=$((RANDOM % nodes))
        ((RANDOM % 4)) || victim=all
        moment=$((RANDOM % (RANDOM % 4 ? 20000 : 1500)))
        run timeout 60 papers run --job "$job" -n $nodes "$mixed" 1000000000 "$RANDOM" "$moment" "$victim"
        if ! ended_by_the_kill $victim || ! no_segment_is_left; then
            bad=$((bad + 1))
            printf '%s\n' "$victim of $nodes killed at $moment us: status $status" "$output" >&2
        fi
    done
    check "$jobs jobs killed at random moments end in a clear error, and leave nothing" test $bad = 0
}

# Every job has noisy cables, and one more fault at a random moment. Its last node may be on USB.
random_faults() {
    local directions=(up down) wires=(data strobe arrive reply attn release) cable
    local layouts=(llll llll 'll(ll)' lllu) cables=(node0 node1 node2 node3)
    layout=${layouts[RANDOM % ${#layouts[@]}]}
    [[ $layout != *u ]] || unset 'cables[3]'
    faults=""
    for cable in "${cables[@]}"; do
        faults+="after 2ms noise $cable ${directions[RANDOM % 2]} $((3000 + RANDOM)) $RANDOM; "
    done
    local node=${cables[RANDOM % ${#cables[@]}]} wire=${wires[RANDOM % 6]}
    local choices=("flip $node $wire" "drop $node $wire" "pulse $node $wire $((5 + RANDOM % 300))ns"
        "skew $node $wire $((RANDOM % 30))ns" "freeze $node $((RANDOM % 500))us" "unplug $node"
        "garbage $node ${directions[RANDOM % 2]} $((RANDOM % 50))us $RANDOM" "reset box0")
    faults+="after $((3000 + RANDOM))us ${choices[RANDOM % ${#choices[@]}]}"
}

# The link has to get over any other fault. A dropped edge sticks its wire until the next one.
may_be_fatal() { [[ $faults =~ unplug|reset|garbage|drop ]]; }

soak_emu() {
    local wanted total=0 jobs=0 errors=0 bad=0 faults layout seed
    wanted=$(scaled 100000)
    while ((total < wanted && bad < 5 && jobs <= wanted / 100 + 5)); do
        random_faults
        seed=$RANDOM
        run env PAPERS_EMU_FAULTS="$faults" PAPERS_EMU_LAYOUT="$layout" timeout 300 papers run \
            --box emu --keep-going --job "$job" -n 4 \
            "$mixed" $((wanted < 2000 ? wanted : 2000)) "$seed"
        jobs=$((jobs + 1))
        total=$((total + $(operations_done)))
        if ((status == 1)) && may_be_fatal && ! matches "$output" WRONG; then
            errors=$((errors + 1))
        elif ((status != 0)); then
            bad=$((bad + 1))
            printf '%s\n' "$layout, seed $seed, $faults: status $status" "$output" >&2
        fi
    done
    echo "# $jobs emulated jobs, of which $errors ended in a clear error" >&2
    check "$total operations on emu under faults give no wrong answer or hang" \
        test $bad = 0 -a "$total" -ge "$wanted"
}

for part in ${SOAK_PARTS:-mixed killed emu}; do
    "soak_$part"
done
check "no segment is left" no_segment_is_left
done_testing
