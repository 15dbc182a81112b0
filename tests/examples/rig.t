#!/bin/bash
# suite: rig
# The camera rig's unit, and its command line with the stand-in camera.
. tests/tap.sh

unit=$scratch/papers-rig.service
sed "s|/usr/local/bin|$PWD/examples/rig|; s|/var/lib/papers-rig|$scratch/\${PAPERS_RANK}|" \
    examples/rig/papers-rig.service >"$unit"
run systemd-analyze verify "$unit"
check "systemd finds no fault in the unit" test "$status $(grep -c papers-rig <<<"$output")" = '0 0'

export CAMERA=examples/rig/stand-in-camera WARM_UP=0.5 PERIOD=100ms PAPERS_JOB=rig-$$ PAPERS_SIZE=3
nodes=()
boot() {
    PAPERS_RANK=$1 setsid sh -c "exec $(sed -n 's/^ExecStart=//p' "$unit")" 2>>"$scratch/journal" &
    nodes[$1]=$!
}
cut_power() { kill -KILL -- "-${nodes[$1]}" && wait "${nodes[$1]}"; } 2>/dev/null
trap 'for rank in 0 1 2; do cut_power $rank; done; rm -rf "$scratch"' EXIT

shared_stills() { find "$scratch"/[012] -name '[0-9]*.jpg' -printf '%f\n' | sort | uniq -c | grep -c '^ *3 '; } 2>/dev/null
share_more_than() { (($(shared_stills) > $1)); }

for rank in 0 1 2; do boot $rank; done
check "every node takes a still of one name" eventually share_more_than 1
for rank in 0 1 2; do
    cut_power $rank
    boot $rank
    check "and again after rank $rank reboots" eventually share_more_than $(($(shared_stills) + 1))
done

kill "$(pgrep -g "${nodes[1]}" -f stand-in-camera | head -1)"
check "a node whose camera fails says so" eventually grep -q 'camera gave no still' "$scratch/journal"
wait "${nodes[1]}"
check "and ends, for systemd to start it again" test $? != 0
done_testing
