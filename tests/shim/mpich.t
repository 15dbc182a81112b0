#!/bin/bash
# The shim under MPICH, on the virtual box.
. tests/shim/mpi.sh

if (($(nproc) > 1)); then # on a shared core, the box wins every stream
    cases 2 streams
    counts MPI_Bcast 260 0
    counts MPI_Gatherv 168 92 stream=92
fi
answers 4
forms 3
requests requests_past_room
windows 3
rules
ahead 4
PAPERS_MPI_LIMIT=4096 cases 4 ahead_of_late_sender requests_of_late_ranks
all_offloaded Ibarrier Gather Reduce Bcast Iscan Iallreduce Ialltoallv
disagreements
cases 2 ahead ahead_too_far
all_offloaded Bcast
PAPERS_TIMEOUT=2 run launch 3 papers mpi "$BUILD/tests/shim_cases-$mpi" root_never_comes
check "probes do not put off PAPERS_TIMEOUT" failed_with 'rank 0: timed out .*rank 1'
PAPERS_MPI_STATS=0 cases 2 float_flags
devices
for file in /dev/kfd /dev/dxg; do
    MOCK_GPU_FILE=$file with_gpu libamdhip64.so.6
    counts MPI_Allreduce 0 4 gpu=4
done
expect 'ROCm with no GPU keeps nothing from the box' 0 '^total offloaded=4 fallback=0$' \
    launch 2 env "LD_PRELOAD=$scratch/libamdhip64.so.6" papers mpi "$BUILD/tests/shim_cases-$mpi" basic
fortran
cases 1 movement reductions
done_testing
