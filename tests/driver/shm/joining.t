#!/bin/bash
# Every way of joining a job on the virtual box, and of getting it wrong.
. tests/driver/shm/nodes.sh

run "$node"
check "a lone program is a job of one node" met 1
run env PAPERS_BOX= PAPERS_JOB= PAPERS_RANK= PAPERS_SIZE= PAPERS_TIMEOUT= "$node"
check "empty variables count as unset" met 1

new_job shells
start 2 3
start 0 3
eventually has_segment
check "opening waits for every node" has_logged 0 .
start 1 3
finish
check "nodes join from separate shells" met 3
check "a job that ends leaves nothing in /dev/shm" has_no_segment

new_job $'../a b/%2F\n*é'
start 0 2
start 1 2
finish
check "a job's name is only text" met 2

# Two jobs at once must not mistake each other's nodes for their own.
two_at_once() {
    local other
    "$@" "$node" hold "$scratch/go" >"$scratch/log" 2>&1 &
    other=$!
    eventually has_logged 3 '^rank'
    run "$@" "$node"
    touch "$scratch/go"
    wait "$other" && rm "$scratch/go" && met 3
}
check "under MPICH's mpiexec" two_at_once timeout 60 mpiexec.mpich -n 3
check "under Open MPI's mpiexec" two_at_once \
    timeout 60 mpiexec.openmpi --allow-run-as-root --oversubscribe -n 3
run timeout 60 mpiexec.mpich -n 3 sh -c "'$node'; true"
check "under mpiexec, through a wrapper script" met 3
run timeout 60 mpiexec.mpich -n 1 papers run -n 2 "$node"
check "papers run, inside another launcher, makes a job of its own" met 2

slurm=(env "SLURM_JOB_ID=$$" SLURM_NTASKS=2 PAPERS_TIMEOUT=30)
step=("${slurm[@]}" SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2)
new_job slurm
for rank in 0 1; do
    "${step[@]}" SLURM_STEP_NUM_NODES=1 SLURM_PROCID=$rank "$node" >>"$scratch/log" 2>&1 &
    pids+=($!)
done
finish
check "under srun's variables" met 2
run "${slurm[@]}" SLURM_PROCID=0 "$node"
check "a Slurm batch script is no job step" met 1

expect "several hosts under srun are refused" 1 'several hosts' \
    "${step[@]}" SLURM_STEP_NUM_NODES=2 SLURM_PROCID=0 "$node"
expect "several hosts under MPICH are refused" 1 'several hosts' \
    with_open_stdin timeout 60 mpiexec.mpich -launcher fork -hosts 127.0.0.1,127.0.0.2 -n 2 "$node"
expect "several hosts under Open MPI are refused" 1 'several hosts' env OMPI_COMM_WORLD_RANK=0 \
    OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=2 PAPERS_TIMEOUT=30 "$node"

while read -r cause settings; do
    read -ra words <<<"$settings"
    expect "${settings:0:50} is refused" 1 "^error -[24]: .*$cause" \
        timeout 20 env "PAPERS_JOB=bad-$$" "${words[@]}" "$node"
done <<END
PAPERS_RANK PAPERS_RANK=one PAPERS_SIZE=2
PAPERS_RANK PAPERS_RANK=-1 PAPERS_SIZE=2
PAPERS_RANK PAPERS_RANK=2 PAPERS_SIZE=2
PAPERS_RANK PAPERS_RANK=4294967296 PAPERS_SIZE=1
PAPERS_RANK PAPERS_SIZE=2
PAPERS_SIZE PAPERS_RANK=0
PAPERS_SIZE PAPERS_RANK=0 PAPERS_SIZE=0
PAPERS_SIZE PAPERS_RANK=0 PAPERS_SIZE=1.5
PAPERS_SIZE PAPERS_RANK=0 PAPERS_SIZE=99999999999999999999
256 PAPERS_RANK=0 PAPERS_SIZE=257
PAPERS_TIMEOUT PAPERS_TIMEOUT=soon
PAPERS_TIMEOUT PAPERS_TIMEOUT=-1
PAPERS_TIMEOUT PAPERS_TIMEOUT=nan
PAPERS_TIMEOUT PAPERS_TIMEOUT=2x
PAPERS_SPIN PAPERS_SPIN=maybe
PAPERS_JOB PAPERS_JOB=$(printf '%065d' 0)
shmem PAPERS_BOX=shmem
extra PAPERS_BOX=shm:extra
PMI_SIZE PMI_RANK=0 PMI_SIZE=x
END

new_job absent
expect "a timeout in opening names the missing" 1 '^error -5: .*ranks 0, 2' \
    env "PAPERS_JOB=$job" PAPERS_RANK=1 PAPERS_SIZE=3 PAPERS_TIMEOUT=0.1 "$node"
check "and leaves nothing in /dev/shm" has_no_segment

expect "a new group inherits PAPERS_TIMEOUT" 1 '^error -5: ' \
    timeout 20 env PAPERS_TIMEOUT=0.05 "$node" stall

both_told() { [[ $status == '1 1' ]] && has_logged 2 "^error -2: .*$1"; }

new_job twins
start 1 2
start 1 2
finish
check "both nodes of a duplicate rank are told" both_told 'duplicate rank.* rank 1 '

new_job sizes
start 0 2
start 1 3
finish
check "both nodes are told that their sizes disagree" both_told 'sizes.*disagree.* [23],.* [23]$'

new_job intruder
start 0 2 hold "$scratch/go"
start 1 2 hold "$scratch/go"
eventually has_logged 2 '^rank'
expect "a latecomer with a rank in use is refused" 1 'duplicate rank' \
    env "PAPERS_JOB=$job" PAPERS_RANK=1 PAPERS_SIZE=2 PAPERS_TIMEOUT=30 "$node"
touch "$scratch/go"
finish
check "and the running job is unharmed" met 2
done_testing
