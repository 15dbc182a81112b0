#!/bin/bash
# papers bench on the virtual box. tests/cli/bench/ has its figures, its files and its use of MPI.
# shellcheck disable=SC2016 # Perl's variables
. tests/tap.sh
. tests/cli/bench/common.sh
quick=(papers bench --seconds 0.001)

to_csv "${quick[@]}" -n 2 --bytes 6
check "the CSV's columns" grep -q '^op,bytes,nodes,median_us,p99_us,worst_us,skew_us,' "$scratch/out"
is "the usual operations are timed" \
    "barrier any bcast putget reduce scan gather alltoall fetchadd signal" "$(cells 1)"
is "on the nodes asked for" 2 "$(cells 3)"
is "each takes some time" "" "$(awk -F, 'NR > 1 && !($4 > 0 && $5 >= $4 && $6 >= $5)' "$scratch/out")"
check "progress goes to stderr" grep -q reduce "$scratch/progress"

to_csv "${quick[@]}" -n 3 --ops exscan,rootreduce,rootgather,scatter,reducescatter,mix --bytes 3
is "so are the others, on request" "exscan rootreduce rootgather scatter reducescatter mix" "$(cells 1)"

PAPERS_SPIN=0 "${quick[@]}" -n 1,2 --ops reduce --bytes 0,100000 --json >"$scratch/run.json" 2>/dev/null
is "sizes and node counts are swept" "1 0/1 100000/1 0/2 100000/2" \
    "$(json "$scratch/run.json" '$j->{version}, map "$_->{bytes}/$_->{nodes}", @{$j->{results}}')"
is "the JSON says what a repeat needs" "shm none $(uname -srm) $(papers --version | cut -c8-) 1,2 reduce 0" \
    "$(json "$scratch/run.json" '@{$j->{setup}}{qw(box firmware kernel library)},
        @{$j->{settings}}{qw(nodes ops)}, $j->{environment}{PAPERS_SPIN}')"
check "and the processor, its governor and each job's pinning" matches \
    "$(json "$scratch/run.json" '@{$j->{pinning}}{"1 nodes", "2 nodes"}, map "[$_]", @{$j->{setup}}{qw(cpu governor)}')" \
    '^[0-9]+ [0-9]+( [0-9]+|\*2) \[.+\] \[.+\]$'

to_csv papers run -n 3 "${quick[@]}" --groups 2,3 --ops gather,signal --bytes 8
is "under a launcher, groups take the place of jobs" "gather,2 gather,3 signal,3" "$(cells 1,3)"
expect "a group must fit" 1 'a job of 2 nodes has no group of 3' papers bench -n 2 --groups 3
expect "a file that cannot be saved is refused first" 1 '^papers bench: cannot write /none/x.csv' \
    papers bench -n 2 --save /none/x.csv
check "  and nothing is timed" test "$(wc -l <<<"$output")" = 1
expect "an unknown operation is named" 2 'no operation called "sum"' papers bench --ops barrier,sum
expect "a bad size is named" 2 'not "8q"' papers bench --bytes 8q
expect "MPI needs ranks" 1 'give -n, or use mpiexec' env PAPERS_SIZE=1 papers bench --paths mpi
done_testing
