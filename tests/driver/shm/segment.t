#!/bin/bash
# The virtual box's shared memory, when jobs are killed, stopped or short of space.
. tests/driver/shm/nodes.sh

start_held() {
    rm -f "$scratch/go"
    for rank in 0 1 2; do start "$rank" 3 hold "$scratch/go"; done
    eventually has_logged 3 '^rank'
}

# Stopping them first keeps any from seeing the others die.
kill_all() {
    kill -STOP "${pids[@]}"
    kill -9 "${pids[@]}"
    finish
} 2>/dev/null

umask 0
new_job killed
start_held
check "the segment is private to its user, whatever the umask" \
    test "$(segments -printf '%m %U')" = "600 $(id -u)"
kill_all
new_job killed
for rank in 0 1 2; do start "$rank" 3; done
finish
check "after kill -9 of a whole job, the next of its name starts clean" met 3

new_job killed
start 0 3
eventually has_segment
kill_all
start 1 2
start 0 2
finish
check "so it does after a kill during opening, and with another size" met 2

new_job forgotten
start_held
kill_all
run papers run -n 2 "$node"
check "any later job frees a killed job's memory" eventually has_no_segment

new_job stopped
start_held
kill -STOP "${pids[0]}"
sleep 1.2
touch "$scratch/go"
kill -CONT "${pids[0]}"
finish
check "a node that is stopped for a while is not dead" met 3

new_job forked
start 0 2 fork "$scratch/heard"
start 1 2 fork "$scratch/heard"
finish 2>/dev/null
check "a forked child does not keep a dead node alive" ended_with '137 1' '^error -6: rank 0 '

# with_shm SIZE SCRIPT: runs it with a /dev/shm of its own, where $0 is the node program.
with_shm() {
    timeout 60 unshare --map-root-user --mount \
        sh -c "mount -t tmpfs -o size=$1 tmpfs /dev/shm && $2" "$node"
}

# shellcheck disable=SC2016 # The inner shell expands these.
if with_shm 64k true 2>/dev/null; then
    expect "a full /dev/shm is named" 1 '^error -3: .*/dev/shm' \
        with_shm 64k 'papers run -n 2 "$0"'
    expect "so is one that fills up during the job" 1 '^error -3: .*/dev/shm' \
        with_shm 600k 'papers run -n 2 "$0" groups'
    expect "a lone program needs no room there" 0 '^rank 0 of 1' with_shm 4k '"$0"'
    planted='cd /dev/shm && f=papers-0-x && export PAPERS_JOB=x PAPERS_RANK=0 PAPERS_SIZE=2 \
        PAPERS_TIMEOUT=0.1'
    expect "a segment that others can write is refused" 1 '^error -(2|14): .*papers-0-x' \
        with_shm 4m "$planted"' && : >$f && chmod 666 $f && "$0"'
    expect "so is a symbolic link" 1 '^error -(2|14): .*papers-0-x' \
        with_shm 4m "$planted"' && ln -s elsewhere $f && "$0"'
    expect "a file of rubbish is replaced" 1 '^error -5: .*rank 1' \
        with_shm 4m "$planted"' && seq 9999 >$f && chmod 600 $f && "$0"'
else
    check "a full /dev/shm # SKIP mount namespaces are not permitted" true
fi
done_testing
