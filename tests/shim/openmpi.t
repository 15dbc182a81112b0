#!/bin/bash
# The shim under Open MPI, on the virtual box. Debian's mpi4py is built for it.
. tests/shim/mpi.sh
mpi=openmpi
cases 2 streams
counts MPI_Bcast 168 92 stream=92
# The built-in limits leave long runs of rooted calls and scans to Open MPI.
export PAPERS_MPI_LIMIT=4096

answers 5
forms 2
# shellcheck disable=SC2119 # it has no cases of its own to add
requests
windows 2
rules
ahead 2
disagreements
cases 3 ahead ahead_scans ahead_of_late_root
devices
fortran
PAPERS_MPI_LIMIT=0 cases 2 basic
counts MPI_Allreduce 0 2 profile=2

expect "mpi4py" 0 '^total ' launch 3 papers mpi /usr/bin/python3 tests/shim/bindings.py
all_offloaded Barrier Ibarrier Allreduce Allgather Bcast Fetch_and_op Allgatherv Iallreduce

# These ranks cannot use Open MPI's shared memory, so they talk over loopback.
export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
cases 2 spawn
counts MPI_Allreduce 0 2 other-job=2

basic=(papers mpi "$BUILD/tests/shim_cases-openmpi" basic)
if unshare --mount true 2>/dev/null; then
    expect "a rank with a /dev/shm of its own" 0 'plain MPI: rank 1 .*/dev/shm' \
        launch 1 "${basic[@]}" : -n 1 \
        unshare --mount sh -c 'mount -t tmpfs none /dev/shm && exec "$@"' sh "${basic[@]}"
else
    check "a rank with a /dev/shm of its own # SKIP no mount namespaces" true
fi
done_testing
