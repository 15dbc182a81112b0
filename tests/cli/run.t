#!/bin/bash
# papers run.
# shellcheck disable=SC2016 # the nodes' own shells expand these
. tests/tap.sh

sorted() { "$@" | sort | xargs; }
has_lines() { [[ -f $1 && $(wc -l <"$1") -ge $2 ]]; }
all_gone() {
    local process
    while read -r process; do [[ ! -e /proc/$process/cwd ]] || return 1; done <"$1"
}

expect "nodes get their ranks, size and box" 0 '^0/3/emu 1/3/emu 2/3/emu$' \
    sorted papers run --box EMU -n 3 sh -c 'echo $PAPERS_RANK/$PAPERS_SIZE/$PAPERS_BOX'
expect "the program's own options are left alone" 0 '^<-n><--help><a b>$' \
    papers run -n 1 printf '<%s>' -n --help 'a b'
expect "only rank 0 reads the input" 0 '^0:hello 1:$' \
    sorted papers run -n 2 sh -c 'echo $PAPERS_RANK:$(cat)' <<<hello
expect "PAPERS_JOB names the job" 0 '^mine$' env PAPERS_JOB=mine papers run -n 1 printenv PAPERS_JOB
expect "a job inside a job is another job" 0 '^done$' papers run -n 2 sh -c \
    'papers run -n 3 papers barrier && papers barrier && echo done'

cores_of_nodes() { papers run "$@" sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status | sort -u; }
cores=$(nproc)
((cores <= 64)) || cores=64
check "each node is pinned to a core of its own" \
    test "$(cores_of_nodes -n "$cores" | grep -Ecx '[0-9]+')" = "$cores"
check "--no-pin leaves the affinity" test "$(cores_of_nodes --no-pin -n 2)" = \
    "$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)"

expect "a node's exit status is passed on" 7 '' papers run -n 3 sh -c 'exit $((PAPERS_RANK == 1 ? 7 : 0))'
expect "a status of 1 gives way" 9 '' \
    papers run -n 2 sh -c '[ $PAPERS_RANK = 0 ] && exit 1; sleep 0.1; exit 9'
expect "a killed node is named" 137 'rank 1 was killed' \
    papers run -n 2 sh -c '[ $PAPERS_RANK = 0 ] || kill -9 $$'
expect "a missing program is reported" 127 'cannot run ./absent: No such file' papers run -n 3 ./absent
check "once" test "$(wc -l <<<"$output")" = 1
expect "so is one that cannot be run" 126 'Permission denied' papers run -n 1 /etc/passwd
expect "a node that ends before joining fails the others" 1 'rank 1 died' \
    papers run -n 2 sh -c '[ $PAPERS_RANK = 1 ] || papers barrier'
expect "survivors of a failure are ended" 3 'ending the 1 still running' \
    papers run -n 2 sh -c '[ $PAPERS_RANK = 0 ] && exit 3; sleep 100'

papers run -n 2 sh -c 'setsid sleep 100 & echo $! >>"$0"' "$scratch/daemons"
check "what the nodes leave running is ended" all_gone "$scratch/daemons"

papers run -n 2 sh -c 'trap "echo got >>$0; exit 5" TERM; echo ready >>"$0"; sleep 100 & wait' \
    "$scratch/signals" &
eventually has_lines "$scratch/signals" 2
kill -TERM $!
wait $!
check "a signal reaches each node once" test "$? $(grep -c got "$scratch/signals")" = "5 2"

# The nodes count each USR1 as it comes. The stop holds back whatever would be passed on, so that it
# cannot merge with the first, and the USR2 comes after it.
counter='$| = 1; $SIG{USR1} = sub { print ++$n, "\n" }; $SIG{USR2} = sub { $done = 1 };
    setpgrp if $ENV{PAPERS_RANK} == 2; print getppid, "\n"; select undef, undef, undef, 0.01 until $done'
setsid papers run -n 3 perl -e "$counter" >"$scratch/group" &
eventually has_lines "$scratch/group" 3
read -r supervisor <"$scratch/group"
eventually pgrep -P "$supervisor" -x cat >/dev/null
kill -STOP "$supervisor"
kill -USR1 -- -$!
eventually has_lines "$scratch/group" 5
kill -CONT "$supervisor"
eventually has_lines "$scratch/group" 6
kill -USR1 $!
eventually has_lines "$scratch/group" 9
kill -USR2 $!
wait $!
check "a signal to the whole process group reaches each node once, and so does the next" \
    test "$(tail -n +4 "$scratch/group" | sort | xargs)" = "1 1 1 2 2 2"

# As when both are signalled by name. The stop keeps the first signal pending until the second.
papers run -n 1 sh -c 'trap "exit 5" TERM; echo $PPID >>"$0"; sleep 10 & wait' "$scratch/both" &
eventually has_lines "$scratch/both" 1
read -r supervisor <"$scratch/both"
kill -STOP "$supervisor"
eventually grep -q '^State:.*stopped' "/proc/$supervisor/status"
kill -TERM "$supervisor" $!
sleep 0.2
kill -CONT "$supervisor"
wait $!
check "a signal to the launcher and the supervisor reaches the nodes" test $? = 5

# The shell forks the reader first, and then becomes the launcher.
(exec papers run -n 2 echo line > >(sort >"$scratch/sorted"))
check "a process that reads the job's output is left to finish" eventually has_lines "$scratch/sorted" 2

for victim in launcher supervisor; do
    papers run -n 2 sh -c 'trap "" TERM; sleep 100 & printf "%s\n" $PPID $$ $! >>"$0"; wait' \
        "$scratch/$victim" &
    process=$!
    disown
    eventually has_lines "$scratch/$victim" 6
    [[ $victim == launcher ]] || read -r process <"$scratch/$victim"
    kill -9 "$process"
    check "kill -9 of the $victim leaves no orphan" eventually all_gone "$scratch/$victim"
done

expect "-n is needed" 2 'how many nodes' papers run true
expect "-n is checked" 2 'whole number from 1 to 4096, not "2x"' papers run -n 2x true
expect "257 nodes on shm are refused before any starts" 2 'at most 256' papers run -n 257 true
expect "an empty name is refused" 2 '--job needs a value' papers run --job '' -n 1 true
expect "so is any other empty value" 2 '--box= needs a value' papers run --box= -n 1 true
expect "a program is needed" 2 'which program' papers run -n 2
done_testing
