#!/bin/bash
# suite: mpi
# The race at start-up, which gives a real box only the calls that it wins.
. tests/shim/mpi.sh
program=$scratch/subsets
mpi_cc -o "$program" tests/shim/mock/subsets.c
"${CC:-cc}" -D_GNU_SOURCE -Iinclude -shared -fPIC -o "$scratch/real.so" tests/shim/mock/real_box.c -ldl

PAPERS_BOX=emu PAPERS_EMU_SHARE=2 expect "Pi 4s beat Ethernet, up to a size" 0 \
    'for the box: .* Allreduce=[1-9][0-9]+ .* Barrier=always' launch 6 papers mpi --strict "$program"
check "  but a pair on one host stays with MPI" matches "$output" '^MPI_Allreduce offloaded=6 fallback=6 .*profile=6'

export PAPERS_BOX=emu:hid
expect "HID loses every call" 0 'for the box:( [A-Za-z_]+=never)+$' launch 2 papers mpi --strict "$program"
counts MPI_Allreduce 0 4
printf '%s\n' 'papers-profile 1' 'MPI_Allreduce any 16' >"$scratch/own.profile"
expect "a user's rule stands, and the race settles the rest" 0 'Reduce=never Allreduce=16 ' \
    launch 2 papers mpi --strict --profile "$scratch/own.profile" "$program"
counts MPI_Allreduce 4 0

# The race against the real MPI. At these times the deadline comes before any longer block.
export PAPERS_BOX=emu
as_real() { launch 2 env "LD_PRELOAD=$scratch/real.so" "$@" papers mpi "$program"; }
expect "all ranks follow the slowest clock: the box wins" 0 'Allreduce=8 .*Alltoall=16 .*Barrier=always' \
    as_real BOX_US=10000 MPI_US=20000
counts MPI_Allreduce 4 0
mpi=openmpi
mpi_cc -o "$program" tests/shim/mock/subsets.c
expect "MPI keeps a call that the box barely wins" 0 'for the box:( [A-Za-z_]+=never)+$' \
    as_real BOX_US=10000 MPI_US=10500
counts MPI_Allreduce 0 4
expect "a box that fails in the race leaves the job to MPI" 0 \
    'using plain MPI: rank 1 cannot use the box' as_real BREAK=1 BOX_US=10000 MPI_US=20000
done_testing
