#!/bin/bash
# papers fire on shm. A busy machine makes nodes skip rounds, so no check needs a given one.
# shellcheck disable=SC2016 # the commands' own shells expand these
# shellcheck source=tests/cli/fire/nodes.sh
. tests/cli/fire/nodes.sh
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh

run papers run -n 3 papers fire --tolerance 10s
check "once, all print one round and time" matches "$(uniq -c <<<"$output" | xargs)" '^3 0 [0-9]+$'
expect "a command's status is the node's" 7 '^0 of 1 at [0-9]+$' papers fire -n 1 --tolerance 10s \
    -- sh -c 'echo "$PAPERS_ROUND of $PAPERS_SIZE at $PAPERS_TIME"; exit 7'

new_job 2
start 0 --every 20ms -- sh -c 'echo $PAPERS_ROUND $PAPERS_TIME; sleep 0.03'
start 1 --every '0,02 s'
check "a command that overruns is reported" eventually said 0 'rank 0 skips round [0-9]+: .*overrun'
kill -STOP "${pids[1]}"
before=$(tail -1 "$scratch/out1")
check "a stopped node holds nobody up" fires_on 0
sleep 0.1
kill -CONT "${pids[1]}"
check "it says that it is late" eventually said 1 'rank 1 skips rounds [0-9]+ to [0-9]+: it is late by'
check "and goes on" fires_on 1
stop_nodes
check "without making the rounds up" test "$(grep -c "^$((${before% *} + 3)) " "$scratch/out1")" = 0
check "all in step, with no drift" in_step 20000000

new_job 2
for rank in 0 1; do start $rank --every 3ms --tolerance 2.9ms --count 100; done
finish
check "--count ends all nodes" test "$status" = '0 0' -a "$(cat "$scratch"/out? | grep -Ec '^[0-9]{3}')" = 0

check_deaths

# refused NAME STATUS REGEX OPTION...: only rank 1 has these options.
refused() {
    new_job 2
    start 0 --every 1s
    start 1 "${@:4}"
    finish
    check "$1 stops every node with the cause" all_said "$2 $2" "$3"
}
printf '#!/bin/sh\r\n' >"$scratch/dos"
touch "$scratch/plain"
chmod +x "$scratch/dos"
refused "a period of zero" 2 'rank 1: --every must be a time from 100 us' --every 0
refused "a period that is no time" 2 'rank 1: --every must be a time' --every often
refused "another period" 1 'periods differ: rank 0 has --every 1 s, but rank 1 has --every 1.001 s' --every 1001ms
refused "no period" 1 'periods differ.*no --every'
refused "another count" 1 'options differ.*--count 3' --every 1s --count 3
refused "a missing command" 127 'rank 1: cannot run "no-such-camera": No such file' --every 1s -- no-such-camera
refused "no command after --" 2 'command after -- is missing' --every 1s --
refused "a script with DOS line ends" 127 'DOS line ends' --every 1s -- "$scratch/dos"
refused "a file that cannot be run" 126 'chmod \+x' --every 1s -- "$scratch/plain"

unset PAPERS_JOB
expect "with no job it does not fire" 1 'no job' papers fire
expect "--count needs a period" 2 'needs a period' papers fire -n 1 --count 2
expect "a count of zero" 2 '--count must be' papers fire -n 1 --every 1s --count 0
expect "an endless period" 2 'to 365 days' papers fire -n 1 --every never
expect "a tolerance of a whole period" 2 'shorter than the period' papers fire -n 1 --every 1s --tolerance 1s
expect "--rejoin on mpi" 2 'MPI ends the job' papers fire -n 1 --box mpi --rejoin
expect "--rejoin first waits for all" 1 'timed out after 50 ms waiting for rank 1$' \
    papers fire -n 2 --rank 0 --job "fire-$$" --every 1s --rejoin --timeout 50ms
run papers run --box mpi -n 2 papers fire --tolerance 10s
check "it fires on mpi too" matches "$(uniq -c <<<"$output" | xargs)" '^2 0 [0-9]+$'
done_testing
