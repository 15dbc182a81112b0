#!/bin/bash
# limit: 600
# Seeded random programs of calls, timeouts, polls, groups and kills end alike on every box.
# RECOVERY_SEEDS=N tries more of them.
. tests/tap.sh
# shellcheck source=tests/driver/mpi/launchers.sh
. tests/driver/mpi/launchers.sh

scenario=$BUILD/tests/scenario

endings() { grep -E '^(rank|FAILED) ' | sort; }
on_box() { timeout 300 papers run --keep-going --box "$1" -n "$2" "$scenario" "${@:3}" 2>&1; }
# shellcheck disable=SC2086
on_mpi() {
    LD_LIBRARY_PATH=$BUILD/lib PAPERS_BOX=mpi timeout 300 $mpich "$1" "$scenario" "${@:2}" 2>&1
}
on_engines() { timeout 300 "$BUILD/tests/hosted" "$1" "$2" "$scenario" "${@:2}" 2>&1; }

# ends_as_on_shm RUNNER... -- NODES SEED EPISODES REPEATS KILLS
ends_as_on_shm() {
    local runner=("${@:1:$#-6}") program=("${@:$#-4}") wanted
    wanted=$(on_box shm "${program[@]}" | endings)
    output=$("${runner[@]}" "${program[@]}" | endings)
    [[ $output == "$wanted" && $(grep -c '^rank .* ends with' <<<"$output") == "${program[0]}" ]] ||
        ! output="shm: $wanted"$'\n'"${runner[*]}: $output"
}

# More failures in a row than either box has groups.
sizes=(2 3 9 5 18)
for ((seed = 0; seed < ${RECOVERY_SEEDS:-5}; seed++)); do
    nodes=${sizes[seed % 5]}
    check "seed $seed, $nodes nodes: engines end as shm does" \
        ends_as_on_shm on_engines -- "$nodes" "$seed" 40 150 $((nodes > 2 ? 2 : 1))
done
check "the firmware ends as shm does" ends_as_on_shm on_box emu -- 3 1 24 4 1
# There a death ends the whole job.
check "the mpi box ends as shm does" ends_as_on_shm on_mpi -- 3 1 40 150 0
done_testing
