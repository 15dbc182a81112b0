#!/bin/bash
# papers bcast, gather and reduce.
# shellcheck disable=SC2016 # the nodes' own shells expand these
. tests/tap.sh
cd "$scratch" || exit

# nodes ARGUMENTS...: starts a node by hand for each. Sets $status, as in "0 1", and outR and errR.
nodes() {
    local line rank=0 started=() all=()
    rm -f out? err?
    for line; do
        PAPERS_JOB=data-$$ PAPERS_SIZE=$# PAPERS_RANK=$rank PAPERS_TIMEOUT=20 \
            bash -c "papers $line" >out$rank 2>err$rank </dev/null &
        started+=($!)
        rank=$((rank + 1))
    done
    for rank in "${started[@]}"; do
        wait "$rank"
        all+=($?)
    done
    status=${all[*]} output=$(cat err?)
}
all_wrote() {
    [[ $status =~ ^[0\ ]+$ && -z $output ]] || return
    for file in out?; do cmp -s "$file" "$1" || return; done
}
all_failed() {
    [[ $status == "$1" && -z $(cat out?) ]] || return
    for file in err?; do grep -Eq -- "$2" "$file" || return; done
}

perl -e 'srand 1; print map { chr rand 256 } 1..300001' >long
printf 'a\0\377\r\n\0' >short
nodes 'bcast <long' 'bcast <short' 'bcast <&-'
check "bcast copies any bytes, and leaves the others' input alone" all_wrote long
nodes 'bcast --root 2' 'bcast --root=2' 'bcast --root 2 <short'
check "from any root" all_wrote short
nodes bcast bcast
check "or nothing" all_wrote /dev/null
nodes 'gather <short' gather 'gather <long' 'gather <short'
cat short long short >joined
check "gather joins inputs of differing lengths, in rank order" all_wrote joined
nodes 'bcast <short | papers gather' 'bcast | papers gather'
cat short short >joined
check "the commands of a pipeline take turns" all_wrote joined
expect "alone, it is a copy" 0 '^hello$' papers bcast -n 1 <<<hello
expect "under a launcher too" 0 '^hello hello$' \
    bash -c 'echo hello | papers run -n 2 papers bcast | xargs'
expect "a full disk is a failure" 1 'cannot write' bash -c 'papers gather -n 1 <long >/dev/full'

# gives RESULT OP NUMBER...
gives() {
    local op=$2 numbers=("${@:3}")
    echo "$1" >wanted
    nodes "${numbers[@]/#/reduce $op }"
    check "$op of ${numbers[*]} is $1" all_wrote wanted
}
gives 4 sum 1 -2 +5
gives 3.75 sum 1 2,5 .25
gives 0.30000000000000004 sum 0.1 0.2
gives 9007199254740994 sum 9007199254740993 1
gives 9223372036854775807 sum 9223372036854775807 1 -1
gives 18 Sum 010 "' 8 '"
gives 3 sum "$'1\\r'" '-- 2'
gives -24 prod 2 -3 4
gives -1500 min -1.5e3 7
gives '9 1' maxloc 3 9 9
gives '-0.5 2' minloc 3 9 -.5
gives 4 and 12 6
gives 1 lor 0 7

nodes 'reduce sum 1' 'reduce sum 1x' 'reduce sum 3'
check "one node's bad number stops all, with the cause" all_failed '1 2 1' 'NUMBER.*1x'
check "and the others name it" grep -q 'rank 1: ' err0
while IFS='|' read -r statuses cause first second; do
    nodes "$first" "$second"
    check "[$first] beside [$second] fails on both" all_failed "$statuses" "$cause"
done <<'END'
1 2|number is missing|reduce sum 1|reduce sum ""
1 2|OP must be.*sum|reduce sum 1|reduce mean 1
1 2|unexpected argument "2"|reduce sum 1|reduce sum 1 2
1 2|whole number|reduce xor 1|reduce xor 1.5
1 2|whole number|reduce sum 1|reduce sum 9223372036854775808
1 2|1,000|reduce sum 1|reduce sum 1,000
1 2|nan|reduce sum 1|reduce sum nan
1 1|too large for 64 bits|reduce sum 9223372036854775807|reduce sum 1
1 1|too large for 64 bits|reduce prod 4294967296|reduce prod 4294967296
1 1|too large for a double|reduce sum 1e308|reduce sum 1e308
1 1|rank 0 said sum, rank 1 max|reduce sum 1|reduce max 1
1 1|rank 0 said --root 0, rank 1 --root 1|bcast|bcast --root 1
2 2|--root 2 is outside|bcast --root 2|bcast --root 2
2 1|unknown option --rot|bcast --rot=0|bcast
1 2|--timeout|gather|gather --timeout soon
1 2|standard input|gather <short|gather short
1 1|cannot read the input: Is a directory|gather <short|gather <.
1 1|commands differ: rank 0 ran gather, rank 1 bcast|gather|bcast
1 1|rank [01]|gather|barrier
END
truncate -s 2G huge
nodes 'bcast <huge' bcast
check "an input past the limit is refused" all_failed '1 1' 'limit of 1 GiB'

run papers run -n 4 papers reduce sum x
check "a launcher's nodes report a mistake once" test "$(grep -c NUMBER <<<"$output")" = 1
expect "with no job, it fails" 1 'no job' papers reduce sum 1
expect "but a mistake comes first" 2 'operator and the number are missing' papers reduce
expect "a timeout names who is missing" 1 'timed out.*rank 1' \
    papers gather --job "late-$$" -n 2 --rank 0 --timeout 50ms </dev/null
expect "help needs no job" 0 '^Usage: papers reduce' papers reduce sum --help

done_testing
