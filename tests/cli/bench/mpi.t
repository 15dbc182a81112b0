#!/bin/bash
# limit: 300
# papers bench and papers tune under MPICH, and the shim's use of a profile.
. tests/shim/mpi.sh
. tests/cli/bench/common.sh
time_limit=120

to_csv launch 2 papers bench --ops reduce --bytes 64 --seconds 0.001 --save "$scratch/run.json"
for path in box shim mpi mpi:recursive_doubling mpi:reduce_scatter_allgather mpi:smp mpi:nb; do
    check "under mpiexec, a reduction is timed on $path" matches " $(cells 15) " " $path "
done
is "the shim makes just the calls of its own row" "MPI_Allreduce offloaded=$((2 * $(cells 14 ,shim,))) fallback=0" \
    "$(grep -o '^MPI_Allreduce.*fallback=[0-9]*' "$scratch/progress")"
is "unpinned ranks get one warning" $(($(nproc) > 1)) "$(grep -c 'not pinned' "$scratch/progress")"
check "MPI's version is recorded" grep -q '"mpi": "MPICH Version: [0-9]' "$scratch/run.json"

run launch 2 papers tune --bytes 8 --seconds 0.001 -o "$scratch/tuned"
is "papers tune rules every collective" 11 "$(papers tune --check "$scratch/tuned" | grep -c '^MPI_.* 2 ')"
check "  having offloaded them all" ended_with 0 '^total offloaded=[1-9][0-9]* fallback=0$'

basic=(papers mpi "$BUILD/tests/shim_cases-mpich" basic)
profile() { printf '%s\n' 'papers-profile 1' "$@" >"$scratch/profile"; }
with_profile=(papers mpi --profile "$scratch/profile" "${basic[@]:2}")

profile 'box shm' 'barrier 2 never' 'allreduce 1 never' 'allreduce 4 3' 'allreduce any always'
run launch 1 "${with_profile[@]}" : -n 1 env PAPERS_MPI_PROFILE=/none "${basic[@]}"
check "rank 0's profile rules" ended_with 0 '^passed basic'
counts MPI_Barrier 0 2 profile=2
counts MPI_Allreduce 0 2 too-long=2
run launch 1 "${basic[@]}" : -n 1 "${with_profile[@]}"
counts total 4 0
profile 'allreduce 1 never' 'barrier 1 never'
expect "a larger group keeps the built-in limits" 0 '^total offloaded=4 ' launch 2 "${with_profile[@]}"
profile '' 'allreduce two 8'
expect "a bad line is named" 0 'using plain MPI: .*profile, line 3: the ranks' launch 2 "${with_profile[@]}"
profile 'box gpio'
expect "so is another box's profile" 0 'using plain MPI: .*is for the box gpio' launch 2 "${with_profile[@]}"

# gathers NAME COMMAND...: that built-in profile's limit for the longest buffer is the one in force.
gathers() {
    local limit calls name=$1
    shift
    limit=$(awk '$1 == "MPI_Gather" { print $3; exit }' "shim/defaults/$name.profile")
    "$@" papers bench --paths shim --ops rootgather --seconds 0.001 --csv \
        --bytes $((limit / 2)),$((limit / 2 + 8)) >"$scratch/out" 2>"$scratch/progress"
    calls=$(awk -F, 'NR > 1 { print 2 * $14 }' "$scratch/out" | xargs)
    is "$name.profile rules" "${calls:-no rows}" \
        "$(sed -nE 's/^MPI_Gather offloaded=([0-9]+) fallback=([0-9]+) .*/\1 \2/p' "$scratch/progress")"
}
gathers shm-crowded-mpich launch 2 taskset -c "$one_core"
(($(nproc) < 2)) || gathers shm-mpich launch 2
done_testing
