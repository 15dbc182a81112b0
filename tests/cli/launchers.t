#!/bin/bash
# A node learns its job from each launcher, or fails: it is never a job of one by accident.
# shellcheck disable=SC2016 # the nodes' own shells expand these
. tests/driver/shm/nodes.sh
. tests/driver/mpi/launchers.sh
export PAPERS_TIMEOUT=30

run timeout 60 mpiexec.mpich -pmi-port -n 3 "$node"
check "Hydra with -pmi-port" met 3
run timeout 60 mpiexec.mpich -pmi-port -n 2 "$node" : -np 1 sh -c "'$node'; true" -n 7
check "and with several programs" met 3
apart=(with_open_stdin timeout 60 mpiexec.mpich -pmi-port -launcher fork -hosts "$hosts")
expect "on several hosts, the size comes from its server" 0 '' "${apart[@]}" -n 3 sh -c \
    'papers barrier --rank 7 2>&1 | grep -q "outside a job of size 3"'
expect "or the cause is named" 1 'set PMI_ID to .*several hosts.*set PAPERS_SIZE' \
    "${apart[@]}" -n 6 "$node"

# Without this variable, Open MPI's launcher is just a PMIx server.
run timeout 60 mpiexec.openmpi --oversubscribe -n 3 env -u OMPI_COMM_WORLD_RANK "$node"
check "a PMIx server" met 3

# Each has the variables of an srun above it as well. R stands for the rank.
while read -r name variables; do
    new_job "$name"
    for rank in 0 1; do
        read -ra words <<<"${variables//=R /=$rank }"
        env SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1 "${words[@]}" "$node" >>"$scratch/log" 2>&1 &
        pids+=($!)
    done
    finish
    check "the variables of $name" met 2
done <<END
torchrun RANK=R WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none MASTER_PORT=$$
MVAPICH2 MV2_COMM_WORLD_RANK=R MV2_COMM_WORLD_SIZE=2 MPIRUN_ID=$$
MVAPICH3 MVP_COMM_WORLD_RANK=R MVP_COMM_WORLD_SIZE=2 MPIRUN_ID=$$
Flux FLUX_TASK_RANK=R FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=1 FLUX_JOB_ID=f$$
jsrun JSM_NAMESPACE_RANK=R JSM_NAMESPACE_SIZE=2 PMIX_NAMESPACE=$$
PALS PALS_RANKID=R PMI_SIZE=2 PALS_LOCAL_SIZE=2 PALS_APID=$$
END

for rank in PMI_RANK PMI_ID PMIX_RANK PALS_RANKID ALPS_APP_PE FLUX_TASK_RANK OMPI_COMM_WORLD_RANK; do
    expect "$rank with no size is an error" 1 "set $rank to 0, .*set PAPERS_SIZE" env $rank=0 "$node"
done
run env PALS_RANKID=0 PALS_APID=$$ PAPERS_SIZE=1 "$node"
check "which PAPERS_SIZE cures" met 1
expect "but not on several hosts" 1 'several hosts' \
    env PALS_RANKID=0 PALS_LOCAL_SIZE=1 PAPERS_SIZE=2 "$node"
run env RANK=3 "$node"
check "a variable that is merely called RANK is no launcher's" met 1
done_testing
