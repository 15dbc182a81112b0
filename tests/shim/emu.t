#!/bin/bash
# suite: mpi
# limit: 600
# The shim on the firmware, in the emulator.
. tests/shim/mpi.sh
time_limit=200
export QUICK=1 PAPERS_BOX=emu PAPERS_MPI_STRICT=1 PAPERS_MPI_LIMIT=64

answers 3
PAPERS_MPI_LIMIT=1024 cases 3 forms persistent_order request_progress
all_offloaded Gatherv Iscatterv Ialltoallw Iallreduce Allreduce_init
cases 2 long_blocks outstanding forms_ahead
windows 2
cases 2 {ibarrier,send,rma}_progress release finalize_callback
all_offloaded Barrier Ibarrier Bcast Scan
ahead 3
cases 4 ahead_of_late_root ahead_of_late_sender
disagreements
run launch 2 papers mpi "$BUILD/tests/shim_cases-$mpi" sender_gone
check "a part that cannot follow its receiver to MPI ends the job" failed_with 'rank 0: ending the job'

# Two ranks on each of two ports.
PAPERS_EMU_SHARE=2 cases 4 ibarrier_progress window_{counter,locks}
all_offloaded Ibarrier Fetch_and_op

mpi=openmpi PAPERS_BOX=emu:usb
cases 2 movement ibarrier_progress window_counter
all_offloaded Bcast Alltoall Ibarrier Fetch_and_op
ahead 2
disagreements
done_testing
