#!/bin/bash
# suite: rig
# papers clock, and its feed to a real chronyd, which may not set the time and has no network port.
# shellcheck disable=SC2016,SC2086 # the nodes' own shells expand these; a launcher is several words
. tests/tap.sh
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh

run papers run -n 3 papers clock
check "on shm each node has the box's own clock" \
    test "$status $(grep -Ec '^ +[0-2] +\+0\.0+ +\+0\.0+ +0\.0+ +0\.0+ ' <<<"$output")" = '0 3'
expect "on mpi it shows a node's offset" 0 '^ +1 +-(1000\.0|999\.9)' with_open_stdin $mpich_hosts 2 \
    sh -c 'exec unshare --map-current-user --time --monotonic "${PMI_RANK}000" papers clock --box mpi'

socket=$scratch/papers.sock
run papers run -n 2 sh -c '[ "$PAPERS_RANK" = 0 ] || set -- --chrony "$0"; papers clock "$@"; echo "ended $?"' "$socket"
check "with no chronyd, every node stops" test "$(grep -c '^ended 1$' <<<"$output")" = 2
check "with the cause" matches "$output" 'rank 1: cannot reach chronyd at .*refclock SOCK'
expect "a path too long for a socket" 2 '1 to 107 bytes' papers clock -n 1 --chrony "/$(printf %0200d 0)"

cat >"$scratch/chrony.conf" <<END
refclock SOCK $socket refid PAPR poll -1 filter 1
port 0
cmdport 0
bindcmdaddress $scratch/command.sock
pidfile $scratch/chronyd.pid
END
libraries=$(echo "$BUILD"/chrony/usr/lib/*-linux-*)
start_chronyd() {
    LD_LIBRARY_PATH=$libraries \
        "$BUILD/chrony/usr/sbin/chronyd" -x -d -U -u "$(id -un)" -f "$scratch/chrony.conf" 2>"$scratch/log" &
    chronyd=$!
    eventually test -S "$socket"
}
stop() { kill "$@" && wait "$@"; } 2>/dev/null

# Its fields are the reference's name, and the seconds by which the system time is slow.
tracks() {
    output=$(LD_LIBRARY_PATH=$libraries \
        "$BUILD/chrony/usr/bin/chronyc" -c -n -h "$scratch/command.sock" tracking) &&
        awk -F, '{ exit !($2 == "PAPR" && $5 > 2.9999 && $5 < 3.0001) }' <<<"$output"
}

start_chronyd
export PAPERS_JOB=clock-$$ PAPERS_SIZE=2
LD_PRELOAD=$BUILD/tests/fast_clock.so papers clock --rank 0 >"$scratch/table" 2>/dev/null &
first=$!
papers clock --rank 1 --chrony "$socket" 2>"$scratch/said" &
second=$!
trap 'stop $first $second $chronyd; rm -rf "$scratch"' EXIT

check "chronyd selects the feed, and finds rank 0 three seconds ahead" eventually tracks
check "as the table does" grep -Eq '^ +1 .* -(3000|2999)[0-9]{3}\.' "$scratch/table"
stop $chronyd
check "the feed outlives chronyd" eventually grep -q 'will keep trying' "$scratch/said"
start_chronyd
check "and finds it again" eventually tracks
stop $first
wait $second
check "it stops when a node dies" test $? = 1
done_testing
