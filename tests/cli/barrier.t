#!/bin/bash
# papers barrier.
# shellcheck disable=SC2016 # the nodes' own shells expand these
. tests/tap.sh

papers run -n 3 sh -c 'for round in $(seq 30); do echo $round >>"$0"; papers barrier --tag $round || exit; done' \
    "$scratch/rounds"
check "thirty barriers in a row keep a script's rounds apart" \
    test "$(uniq -c "$scratch/rounds" | xargs)" = "$(seq -f '3 %g' 30 | xargs)"

export PAPERS_JOB=barrier-test-$$
expect "alone, it returns" 0 '' papers barrier -n 1
expect "inside a job too" 0 '' papers run -n 3 papers barrier -n 1
expect "a timeout names the missing ranks" 1 'timed out .* ranks 0, 2-4$' \
    env PAPERS_RANK=1 PAPERS_SIZE=5 papers barrier --timeout 0.05
expect "an unknown box is named" 1 'no box called "drawer".*shm' papers barrier -n 1 --box drawer
expect "--spin meets too" 0 '' papers run -n 3 papers barrier --spin
expect "a bad timeout is refused" 2 'must be a time' papers barrier --timeout soon

for job in '' PAPERS_JOB=cameras PAPERS_BOX=emu PAPERS_BOX=mpi 'PAPERS_SIZE= ' SLURM_PROCID=0; do
    expect "with only [$job], it finds no job, and says how to make one" 1 'no job.*PAPERS_SIZE.*-n 1' \
        env -u PAPERS_JOB ${job:+"$job"} papers barrier
done
expect "nor is the shell of salloc a job" 1 'no job' \
    env SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 papers barrier
expect "nor does papers bench time a job of one" 1 'no job.*-n N' papers bench --ops barrier
expect "and fire.sh does not fire" 1 'no job' examples/fire.sh true
expect "nor in the wrong round" 1 'tags differ' papers run -n 2 sh -c 'examples/fire.sh --tag $PAPERS_RANK true'

# meet TAG...: a node for each, from options alone; - gives no tag. Sets $status, as in "0 1".
meet() {
    local tag rank=0 nodes=() all=()
    for tag; do
        [[ $tag != - ]] || tag=
        papers barrier --job "tags-$$" -n $# --rank $rank --timeout 1m ${tag:+--tag "$tag"} \
            2>"$scratch/said$rank" &
        nodes+=($!)
        rank=$((rank + 1))
    done
    for rank in "${nodes[@]}"; do
        wait "$rank"
        all+=($?)
    done
    status=${all[*]} output=$(cat "$scratch"/said*)
    rm "$scratch"/said*
}
all_said() { [[ $status == "$1" && $(grep -Ec -- "$2" <<<"$output") == $(wc -w <<<"$1") ]]; }

meet 'take 7' 'take 7' $'take 7\r'
check "nodes with one tag pass" ended_with '0 0 0' '^$'
meet 3 1 3 3 30
check "if tags differ, all fail and see who said what" \
    all_said '1 1 1 1 1' 'ranks 0, 2-3 said "3"; rank 1 said "1"; rank 4 said "30"$'
meet "$(printf %0255d 1)" "$(printf %0255d 2)"
check "even in the last byte of the longest" all_said '1 1' 'said "\.\.\.0+1"; .* "\.\.\.0+2"$'
meet $'\e[2J' x
check "a tag cannot steer the terminal" all_said '1 1' '"\\x1b\[2J"'
meet 1 -
check "a node with no tag is not in the round" all_said '1 1' 'tags differ.*gave none'
PAPERS_BOX=emu meet a b
check "tags are compared on a box too" all_said '1 1' 'rank 0 said "a"; rank 1 said "b"$'
expect "a tag that is too long is refused" 2 '1 to 255' papers barrier --tag "$(printf %0256d 1)"
expect "so is one that a script lost" 2 '--tag needs a value' papers barrier -n 1 --tag --spin
done_testing
