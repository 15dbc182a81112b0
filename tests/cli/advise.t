#!/bin/bash
# papers advise. Its figures are checked on made-up runs, since real ones depend on speed.
. tests/shim/mpi.sh
unset PAPERS_MPI_STATS

# made_up COMPUTING LATENESS COST [BYTES [NAME]]: 100 sums on two hosts, with rank 1 late for each.
made_up() {
    awk -v work="$1" -v late="$2" -v cost="$3" -v bytes="${4:-8}" -v name="${5:-MPI_Allreduce}" 'BEGIN {
        print "{\"otherData\":{\"format\":\"papers-trace\",\"version\":1},\"traceEvents\":["
        for (pid = 1; pid <= 2; pid++) {
            printf "%s{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"host\":\"h%d\",\"box\":\"plain MPI\"}}\n", (pid > 1 ? "," : ""), pid, pid
            for (i = 0; i < 100; i++)
                printf ",{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":1,\"ts\":%d,\"dur\":%d,\"args\":{\"bytes\":%d,\"nodes\":2,\"group\":\"1\"}}\n",
                    name, pid, i * (work + late + cost) + (pid - 1) * late, cost + (2 - pid) * late, bytes
        }
        print "]}" }' >"$scratch/run.json"
}
advice() { papers advise --from "$scratch/run.json" --costs "$scratch/box.csv"; }
says() { check "  $1" matches "$output" "$1"; }
printf '%s\n' op,bytes,nodes,median_us reduce,8,2,20 reduce,16,2,40 >"$scratch/box.csv"

made_up 0 100 100
expect "a run that is bound by its sums" 0 '^Yes' advice
says 'ran for 20 ms, with 2 ranks on several hosts'
says 'took 75% of that: 100 calls a rank'
says 'themselves took 50%. Waiting for late ranks took 25%'
says ' 38% to 40% \(7.5 ms to 8 ms\)$'
made_up 10000 0 100
expect "one that mostly computes" 0 '^No: .* within the noise' advice
says ' \(7.5 ms to 8 ms\), within the noise$'
made_up 0 0 24
expect "a range that reaches into the noise" 0 '^Perhaps' advice
says ' 0.0% to 17% .*perhaps within the noise$'
made_up 0 0 15
expect "a network that beats the box" 0 '^No: a box would save this run nothing' advice
made_up 0 0 100 4096
expect "long calls are not small" 0 '^Small collectives took 0.0%' advice
made_up 0 0 100 8 MPI_Iallreduce
expect "nonblocking calls get no verdict" 0 '^Unknown' advice
made_up 0 0 100 8 MPI_Allreduce_init
expect "nor do persistent ones" 0 '^200 nonblocking calls are left out' advice
made_up 0 0 100 8 MPI_Bcast
expect "nor do calls with no cost" 0 '^Unknown' advice

made_up 0 0 1000
expect "each kind of node is judged" 0 '^Yes' papers advise --from "$scratch/run.json"
while read -r _ _ _ _ title; do says "^  $title  "; done < <(grep '^[^#]' cli/advise/costs/kinds)
says 'HID +nothing'
expect "a kind's name stands for its file" 0 'would save' papers trace --costs ' Pi4' "$scratch/run.json"
expect "an unknown one is refused before the run" 1 'pi4.*pi5' papers advise --costs pi9 touch "$scratch/ran"
check "  which never starts" test ! -e "$scratch/ran"

expect "a real run needs no box" 0 'with 2 ranks on 1 host \(measured\)' \
    launch 2 env PAPERS_BOX=hid papers advise "$BUILD/examples/cg-mpich" 16
steps=$(sed -n 's/^steps=\([0-9]*\).*/\1/p' <<<"$output")
says ": $((2 * steps + 2)) calls a rank"
says 'all ranks were on one host'
check "  and one rank answers" test "$(grep -Ec '^(Yes|No|Perhaps):' <<<"$output")" = 1
expect "hosts of one name are told apart" 0 'with 2 ranks on 2 hosts' \
    launch 2 env MPIR_CVAR_NOLOCAL=1 papers advise "$BUILD/examples/cg-mpich" 16
expect "a program without MPI" 1 'nothing was recorded' papers advise true
expect "its exit status is passed on" 7 '' papers advise sh -c 'exit 7'
expect "the launcher goes first" 2 'mpiexec -n N papers advise' papers advise mpiexec -n 2 ./app

expect "a benchmark past the row limit is refused at once" 2 'up to 12416 results, .* at most 10000' \
    timeout 20 papers bench -n "$(seq -s, 32)" --bytes "$(seq -s, 32)" --paths box,mpi --ops barrier,any,bcast,putget,reduce,scan,gather,alltoall
done_testing
