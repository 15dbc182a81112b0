#!/bin/bash
# The host's instructions for a call on a cable, as callgrind counts them, and the emulator's charge.
. tests/tap.sh

if [[ $(uname -m) != x86_64 || $("${CC:-cc}" -dumpversion) != 12 || -n ${CFLAGS-}${SANITIZE-} ]]; then
    echo '1..0 # SKIP the counts are for x86-64, GCC 12 and the default flags'
    exit
fi

node=$BUILD/tests/counted_node
export PAPERS_BOX=emu PAPERS_JOB=instructions-$$ PAPERS_SIZE=2 PAPERS_EMU_PATIENCE_MS=60000

PAPERS_RANK=1 timeout 100 "$node" >/dev/null &
PAPERS_RANK=0 expect "a node runs under callgrind" 0 '^gather [1-9]' timeout 100 valgrind -q \
    --tool=callgrind --callgrind-out-file="$scratch/call" --compress-strings=no --compress-pos=no \
    --toggle-collect='toggle_*' --dump-after=toggle_call "$node"
wait

# The line after calls= holds a callee's cost, which is also given by itself.
calls=0
while read -r name charge; do
    awk -v call="$name $charge" '/^fn=/ { ours = !/^fn=toggle_/ } /^calls=/ { getline; next }
        /^[0-9]/ && ours { sum += $2 } END { print sum, call }' "$scratch/call.$((++calls))"
done <<<"$output" | sort -n >"$scratch/counts"
output=

# Most calls of a kind are alike. The others make an acknowledgement, or meet a heartbeat.
median() { awk -v name="$1" '$2 == name { all[++n] = $0 } END { print all[(n + 1) / 2] }' "$scratch/counts"; }

declare -A targets=([barrier]=250 [reduce]=1000)
for name in barrier reduce any subset_barrier fetch_add scan bcast vector gather; do
    read -r counted _ charged < <(median $name)
    check "$name takes $counted instructions, and is charged for $charged" \
        test "$counted" -ge 100 -a "$counted" -le "$charged"
    [[ -z ${targets[$name]-} ]] || check "which is at most ${targets[$name]}" test "$counted" -le "${targets[$name]}"
done
done_testing
