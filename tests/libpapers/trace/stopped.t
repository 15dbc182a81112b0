#!/bin/bash
# A job keeps its trace however it ends, with the call that each rank was in.
# shellcheck disable=SC2016 # perl's variables
. tests/tap.sh
set -m # or a job in the background would ignore SIGINT

stuck=$BUILD/tests/stuck
mkdir "$scratch/job"
trace=$scratch/job/run.json
export PAPERS_TRACE=$trace

# It reads a copy, since reading would bring the trace itself up to date.
is_stuck() {
    rm -rf "$scratch/copy"
    cp -r "$scratch/job" "$scratch/copy" 2>/dev/null
    papers trace "$scratch/copy/run.json" >"$scratch/seen" 2>&1
    grep -q 'Rank 0 was last in .*educe, which did not' "$scratch/seen" &&
        grep -q 'Rank 1 was in no' "$scratch/seen"
}

rank_1_waits() { papers trace "$trace" | grep -q '^6 calls'; }

start() {
    rm -f "$trace"
    "$@" </dev/null >/dev/null 2>&1 &
}

# holds PHASES: the file, as a strict parser reads it, has so many events of each kind.
holds() {
    output=$(perl -MJSON::PP -0777 -ne '$n{$_->{ph}}++ for @{decode_json($_)->{traceEvents}};
        print join " ", map "$n{$_}$_", sort keys %n' "$trace" 2>&1)
    [[ $output == "$1" && ! -e $trace.calls ]]
}

# Rank 0 may see the other's death before its own signal, and then its call fails.
is_whole() { holds "1B 2M 6X" || holds "1B 1E 2M 6X"; }

# end SIGNAL TARGET...
end() { kill -s "$1" -- "${@:2}" && wait && jobs >/dev/null; } 2>/dev/null

stop() {
    eventually is_stuck
    end "$@"
}

start papers run -n 2 "$stuck" 3
stop INT "-$!"
check "Ctrl-C leaves a whole trace" is_whole
expect "whose summary names the call" 0 '^Rank 0 was last in reduce, which' cat "$trace.txt"
expect "and the rank that never came" 0 '^Rank 1 was in no traced call' cat "$trace.txt"
check "papers trace says the same" cmp "$trace.txt" <(papers trace "$trace")

start env PAPERS_TRACE_WRITER=/absent timeout 100 papers run -n 2 "$stuck" 3
stop ALRM $! # its time is up
check "so does timeout, by papers run itself" is_whole

export PAPERS_JOB=stopped-$$ PAPERS_SIZE=2
export PAPERS_TRACE_WRITER=/absent # as if it were killed too
start env PAPERS_RANK=0 PAPERS_TRACE_LIMIT=5000 "$stuck" 6000
first=$!
PAPERS_RANK=1 PAPERS_TRACE_LIMIT=5000 "$stuck" 6000 &
eventually is_stuck
expect "a job that hangs can be looked at, even past the limit" 0 \
    '^Rank 0 was last in reduce, which did not end' papers trace "$trace"
stop KILL $first $!
expect "nodes that were started by hand and killed keep their calls" 0 '^10000 calls by 2 ranks' \
    papers trace "$trace"
check "and nothing else is left" test "$(echo "$scratch"/job/*)" = "$trace $trace.txt"
unset PAPERS_TRACE_WRITER

start env PAPERS_RANK=1 "$stuck" 3
expect "a node times out, and exits without closing" 1 'timed out' \
    env PAPERS_RANK=0 STUCK_TIMEOUT=1 "$stuck" 3
eventually rank_1_waits
end KILL $!
check "the trace is written once the other is killed" eventually holds "1B 1E 2M 6X"
expect "and names the failed call" 0 '^Rank 0 was last in reduce, which failed' cat "$trace.txt"

cp "$trace" "$scratch/before"
expect "a job that never meets" 1 'timed out' env PAPERS_RANK=0 PAPERS_TIMEOUT=0.05 "$stuck"
check "leaves the earlier trace alone" cmp "$trace" "$scratch/before"
unset PAPERS_JOB PAPERS_SIZE

for box in shm absent; do
    start env PAPERS_BOX=$box mpiexec.mpich -n 2 papers mpi "${stuck}_mpi-mpich"
    stop INT $!
    check "Ctrl-C under mpiexec, with the box $box, leaves a whole trace" eventually is_whole
    expect "which names the call" 0 '^Rank 0 was last in MPI_Allreduce' papers trace "$trace"
done

start papers run -n 2 "$stuck" 3
eventually is_stuck
mkdir "$scratch/other"
cp -r "$trace.calls" "$scratch/other"
stop TERM $!
cp tests/libpapers/trace/version-1.json "$scratch/other/run.json"
run papers trace "$scratch/other/run.json"
check "the calls of one run never replace the trace of another" \
    cmp tests/libpapers/trace/version-1.json "$scratch/other/run.json"
done_testing
