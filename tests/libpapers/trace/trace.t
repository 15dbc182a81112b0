#!/bin/bash
# PAPERS_TRACE, and papers trace.
# shellcheck disable=SC2016 # perl's variables
. tests/tap.sh

node=$BUILD/tests/trace_node
stored=tests/libpapers/trace/version-1.json
trace="$scratch/a \"trace\".json"

# What a strict JSON parser finds: "pid name bytes nodes" for each call.
calls() {
    perl -MJSON::PP -0777 -ne 'for (grep $_->{ph} eq "X", @{decode_json($_)->{traceEvents}}) {
        die "bad time" unless $_->{ts} >= 0 && $_->{dur} >= 0;
        print "$_->{pid} $_->{name} $_->{args}{bytes} $_->{args}{nodes}\n" }' <"$1"
}
calls_of_rank() { calls "$trace" | sed -n "s/^$(($1 + 1)) //p" | xargs; }

echo "an older file" >"$trace"
expect "a traced program prints nothing" 0 '^$' env PAPERS_TRACE="$trace" papers run -n 3 "$node"
check "a rank's calls are in the file" test "$(calls_of_rank 2)" = \
    "barrier 0 3 barrier 0 3 barrier 0 3 gather 8 3 any 4 3 scan 40 2"
check "with each group's own size" test "$(calls_of_rank 1 | cut -d' ' -f16-)" = "scan 40 1"
expect "the summary names the late rank" 0 '^Rank 2 kept the others waiting' cat "$trace.txt"
check "and matches every call" test -z "$(grep 'not judged' "$trace.txt")"
check "papers trace gives the same" test "$(papers trace "$trace")" = "$(cat "$trace.txt")"

PAPERS_TRACE=$trace PAPERS_TRACE_LIMIT=2 papers run -n 2 "$node" never-close
check "a node that never closes is traced, and the old trace is gone" \
    test "$(calls "$trace" | sort | xargs)" = "1 barrier 0 2 1 barrier 0 2 2 barrier 0 2 2 barrier 0 2"
expect "calls past the limit are counted" 0 '^8 later calls were not recorded' cat "$trace.txt"
expect "a path that cannot be written is an error" 1 'cannot write the trace .*No such file' \
    env PAPERS_TRACE="$scratch/absent/t.json" "$node"
expect "so is a bad limit" 1 'PAPERS_TRACE_LIMIT .*"lots"' \
    env PAPERS_TRACE="$trace" PAPERS_TRACE_LIMIT=lots "$node"

for box in shm absent; do
    PAPERS_BOX=$box PAPERS_TRACE=$trace mpiexec.mpich -n 2 papers mpi "$BUILD/examples/cg-mpich" \
        >/dev/null 2>&1
    check "an MPI program is traced, with the box $box" \
        test "$(calls "$trace" | cut -d' ' -f2,4 | sort -u)" = "MPI_Allreduce 2"
done
expect "and the summary says that it had none" 0 'by 2 ranks on plain MPI' cat "$trace.txt"

expect "version 1 opens" 0 '^Rank 0 kept .* 3.000 ms, 75% of all' papers trace "$stored"
expect "each rank's account is right" 0 '^ +1 +3 +4.000 +3.000 +1 +1.000$' papers trace "$stored"
sed '/"pid":2/{s/"host":"a"/"host":"b"/; s/"ts":/"ts":77/}' "$stored" >"$scratch/hosts.json"
expect "clocks of different hosts need not agree" 0 '^Rank 0 kept .* 3.000 ms, 75%' \
    papers trace "$scratch/hosts.json"
for rank in 1 2; do grep -v "\"pid\":$((3 - rank))" "$stored" >"$scratch/host$rank.json"; done
expect "one file from each host will do" 0 '^Rank 0 kept .* 3.000 ms' papers trace "$scratch"/host[12].json
expect "a missing rank is pointed out" 0 '^3 calls are not judged' papers trace "$scratch/host1.json"
expect "a rank that is given twice is refused" 1 'rank 0 comes twice' \
    papers trace "$scratch"/host[12].json "$scratch/host1.json"
sed 3p "$stored" >"$scratch/twice.json"
expect "so is a call" 1 'rank 0 comes twice' papers trace "$scratch/twice.json"
sed 's/plain MPI/\\u001b[2J\\u009bé/; s/MPI_Bcast/\\u001b]0;/' "$stored" >"$scratch/escapes.json"
check "escape codes are made harmless" test "$(papers trace "$scratch/escapes.json" |
    grep -cF -e 'on ?[2J??é, measured' -e '?]0; ')" = 2
sed '3s/"nodes":2/"nodes":"two"/' "$stored" >"$scratch/typed.json"
expect "a count that is no number is not taken for 0" 1 'line 3: .*nodes' papers trace "$scratch/typed.json"
{ printf '\357\273\277' && json_pp <"$stored" | sed 's/$/\r/'; } >"$scratch/saved.json"
check "a file that an editor saved again reads the same" \
    test "$(papers trace "$scratch/saved.json")" = "$(papers trace "$stored")"

# The barrier saves 200 - 1, the sum 300 - 30; the broadcast would lose 2000 - 500.
printf '%s\n' op,bytes,nodes,median_us barrier,0,2,1 reduce,8,2,10 reduce,40,2,50 bcast,8,2,16 \
    bcast,16,2,32 barrier,0,64,900 >"$scratch/costs.csv"
expect "a replay uses the box where it wins" 0 '5.000 ms as recorded, 4.531 ms with the box' \
    papers trace --costs "$scratch/costs.csv" "$stored"
expect "options may follow the file" 0 '4.531 ms with' papers trace "$stored" --costs "$scratch/costs.csv"
expect "--all uses it everywhere" 0 'would lose 1.031 ms' \
    papers trace --all --costs "$scratch/costs.csv" "$stored"
expect "a missing rank is not blamed on the costs" 0 "^No estimate: another rank's record is missing" \
    papers trace --costs "$scratch/costs.csv" "$scratch/host1.json"
printf '%s\n' op,bytes,nodes,median_us gather,8,2,10 >"$scratch/others.csv"
expect "costs of other calls give no estimate" 0 '^No estimate: the costs cover none' \
    papers trace --costs "$scratch/others.csv" "$stored"
sed 's/MPI_Bcast/scatter/' "$stored" >"$scratch/scatter.json"
printf '%s\n' op,bytes,nodes,median_us alltoall,4096,2,70 >"$scratch/scatter.csv"
expect "a scatter is priced as an alltoall" 0 '^scatter .* 70.000$' \
    papers trace --costs "$scratch/scatter.csv" "$scratch/scatter.json"
echo scatter,4096,2,30 >>"$scratch/scatter.csv"
expect "unless it was timed itself" 0 '^scatter .* 30.000$' \
    papers trace --costs "$scratch/scatter.csv" "$scratch/scatter.json"
expect "a trace never replaces results" 1 'holds a song, results' \
    env PAPERS_TRACE="$scratch/scatter.csv" papers barrier -n 1
check "which stays as it was" grep -q ^scatter, "$scratch/scatter.csv"

sed 's/"version":1/"version":9/' "$stored" >"$scratch/newer.json"
expect "a later version is named" 1 'version 9, but this release reads version 1' \
    papers trace "$scratch/newer.json"
head -c 500 "$stored" >"$scratch/cut.json"
expect "a cut file is refused" 1 'line 5: .*cut short' papers trace "$scratch/cut.json"
expect "so is other JSON" 1 'not a PAPERS trace' papers trace <(echo '{"a": [1]}')
done_testing
