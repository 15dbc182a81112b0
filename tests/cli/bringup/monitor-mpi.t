#!/bin/bash
# papers monitor, list and doctor on the box mpi.
. tests/tap.sh
. tests/cli/bringup/common.sh
. tests/driver/mpi/launchers.sh

trap 'end_job; rm -rf "$scratch"' EXIT
job=monitor-mpi-$$
launchers=()

# start ROLES [JOB]: the last two ranks are in the job so named. Under another name they have no file
# in common with the rest, as on another host.
start() {
    local actor=("$BUILD/tests/actor" "$1")
    PAPERS_BOX=mpi:mpich mpiexec.mpich -n $((${#1} - 2)) -env PAPERS_JOB "$job" "${actor[@]}" : \
        -n 2 -env PAPERS_JOB "${2:-$job}" "${actor[@]}" >/dev/null 2>&1 </dev/null &
    launchers+=($!)
}

process_of() { papers list --box mpi --job "$job" | sed -n "s/^  rank $1 *process \([0-9]*\).*/\1/p"; }
has_no_panel() { ! papers monitor --once --box mpi --job "$job" >/dev/null; }
has_no_file() { ! compgen -G "/dev/shm/papers-$EUID-$1@*" >/dev/null; }
end_job() {
    ((${#launchers[@]})) || return 0
    kill "${launchers[@]}"
    wait "${launchers[@]}"
    launchers=()
    eventually has_no_panel
} 2>/dev/null

expect 'with no job, a look fails and says so' 1 "^mpi: no job called \"$job\"" \
    papers monitor --once --box mpi --job "$job"
expect 'the doctor tries the plug-in' 0 'ok +the plug-in for MPICH loads' papers doctor --box mpi:mpich
expect 'a mistyped MPI is refused' 2 'no box called "mpi:mpic"' papers list --box mpi:mpic

start wrzsw
watch 'it tells waiting, running, asleep and stopped apart' mpi "^mpi, job $job: 5 nodes$" \
    "$(row red 'rank 0' 'waits for ranks 1-3')" "$(row green 'rank 1' running)" \
    "$(row orange 'rank 2' asleep)" "$(row orange 'rank 3' stopped)" \
    "$(row red 'rank 4' 'waits for ranks 1-3')" \
    '^  0 calls/s; 40% of the time waiting; slowest: rank 1 and 2 more$'
expect 'with no --box it finds the job' 0 '^mpi, job' papers list --job "$job"
expect 'but not on shm' 1 '^shm: .*no job' papers monitor --once --box shm --job "$job"
expect 'the doctor names the stopped rank' 0 'rank 3 of the job .* is stopped' \
    papers doctor --box mpi --job "$job"
end_job

start zwzw "far-$job"
watch 'a host knows who waits on another' mpi \
    "$(row red 'rank 1 +process' 'waits for ranks 0, 2')" \
    "$(row green 'rank 2 +another host' 'not waiting')" \
    "$(row red 'rank 3 +another host' 'waits for ranks 0, 2')"
end_job

start pzqzq "far-$job"
watch 'a subgroup waits only for its members, and any node is seen to leave' mpi \
    "$(row red 'rank 0' 'waits for rank 1')" "$(row dark 'rank 2 +process' 'has left')" \
    "$(row dark 'rank 4 +another host' 'has left')"
end_job

start wzz
start zzw
watch 'two jobs of one name have a panel each' mpi \
    'rank 0 .* 100% +0%  waits for ranks 1, 2$' 'rank 2 .* 100% +0%  waits for ranks 0, 1$' \
    'rank 0 .* 0% +100%  asleep$' 'rank 2 .* 0% +100%  asleep$'
end_job

start bbb "far-$job"
watch 'rounds are counted on both hosts' mpi '^  [1-9][0-9.]*[kM]? calls/s' \
    'rank 0 +process [0-9]+ +[1-9][0-9]{2,} ' 'rank 2 +another host +[1-9][0-9]{2,} '
end_job

start bbb
eventually shows mpi 'rank 1 +process [0-9]+ +[1-9]'
kill -STOP "$(process_of 1)"
watch 'a rank that is stopped in a barrier waits for nobody' mpi 'slowest: rank 1$'
end_job

PAPERS_BOX=mpi:mpich PAPERS_JOB=$job mpiexec.mpich -n 3 "$BUILD/tests/actor" qqq </dev/null
check 'a job that ends leaves no file' has_no_file "$job"
check "and has removed a killed one's" has_no_file "far-$job"
done_testing
