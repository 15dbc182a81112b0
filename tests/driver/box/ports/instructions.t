#!/bin/bash
# The host's instructions for a call on a cable, as callgrind counts them, and the emulator's charge.
. tests/tap.sh

if [[ $(uname -m) != x86_64 || -n ${CFLAGS-}${SANITIZE-} ]]; then
    echo '1..0 # SKIP the counts are for x86-64 and the default flags'
    exit
fi

# Each file is one call. The line after calls= holds a callee's cost, which is also given by itself.
instructions() {
    awk '/^fn=/ { ours = !/^fn=toggle_/ } /^calls=/ { getline; next }
        /^[0-9]/ && ours { sum[FILENAME] += $2 } END { for (call in sum) print sum[call] }' "$@"
}

# Most calls are alike. The others make an acknowledgement, or meet the broker's heartbeat.
median() { sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

count() {
    local node=$BUILD/tests/counted_node
    export PAPERS_BOX=emu PAPERS_JOB=instructions-$$ PAPERS_SIZE=2 PAPERS_EMU_PATIENCE_MS=60000
    PAPERS_RANK=1 timeout 100 "$node" "$1" >/dev/null &
    PAPERS_RANK=0 timeout 100 valgrind -q --tool=callgrind --callgrind-out-file="$scratch/$1" \
        --compress-strings=no --compress-pos=no --toggle-collect='toggle_*' \
        --toggle-collect="papers_$1" --dump-after="papers_$1" "$node" "$1" && wait $!
}

for pair in barrier:250 reduce:1000; do
    call=${pair%:*} most=${pair#*:}
    expect "$call runs under callgrind" 0 '^charged [1-9]' count "$call"
    counted=$(instructions "$scratch/$call".* | median)
    charged=$(sed -n 's/^charged //p' <<<"$output" | median)
    check "it takes $counted instructions, and at most $most" test "$counted" -ge 100 -a "$counted" -le "$most"
    check "and the emulator charges for $charged" test "$charged" -ge "$counted"
done
done_testing
