#!/bin/bash
# The mpi driver beyond the conformance suite: its life in a process, and how it is found and started.
# shellcheck source=tests/driver/mpi/scenes.sh
. tests/driver/mpi/scenes.sh

check_scenes mpich "$mpich_hosts"

# Open MPI 4.1's mpiexec crashes if one rank aborts while another is in MPI_Finalize.
expect "a rank that never opens is named, and the job ends" 1 'waiting for rank 1' \
    job "$mpich" 2 "$BUILD/tests/hybrid-mpich" absent
run job "$mpich" 2 "$node" vanish
check "a rank that vanishes fails a job on one host too" failed_by_itself
run job "$mpich" 2 "$node" orphan
check "even if its forked child lives on" failed_by_itself
# Without this variable the plug-in does not know Hydra, and starts no watcher.
run job "$mpich_hosts" 2 env -u MPI_LOCALNRANKS "$node" vanish
check "and the other hosts find out for themselves" failed_by_itself
expect "those hosts are separate: shm refuses them" 2 'several hosts' \
    with_open_stdin job "$mpich_hosts" 3 env PAPERS_BOX=shm "$node"
expect "Open MPI's launcher picks its plug-in" 0 '^3 nodes$' job "$openmpi" 3 "$node"
expect "a lone program is a job of one" 0 '^1 nodes$' env PAPERS_BOX=mpi "$node"
expect "papers run starts mpiexec" 0 '^2 nodes$' papers run --box mpi -n 2 "$node"
expect "so does papers bench" 0 '^fetchadd,8,2,' \
    papers bench --box mpi:openmpi -n 2 --ops fetchadd --csv
expect "an argument that mpiexec would misread is refused" 2 'another program' \
    papers run --box mpi -n 2 "$node" : true

expect "an unknown MPI" 2 'choices are mpi, mpi:mpich and mpi:openmpi' env PAPERS_BOX=mpi:lam "$node"
expect "a place that MPI did not give" 2 'rank 0 of 1.*mpiexec' \
    env PAPERS_BOX=mpi PAPERS_RANK=1 PAPERS_SIZE=2 "$node"
expect "another MPI than the program's" 1 'this program uses MPICH' \
    env PAPERS_BOX=mpi:openmpi "$BUILD/tests/hybrid-mpich" never

links_no_mpi() { output=$(ldd "$@") && ! matches "$output" 'libmpi'; }
check "neither libpapers nor papers links MPI" links_no_mpi "$BUILD/lib/libpapers.so" "$BUILD/bin/papers"

# A tree like an installed one, which lacks a plug-in. One installed on this system would be found.
mkdir "$scratch/bin" "$scratch/lib"
cp "$BUILD/bin/papers" "$node" "$scratch/bin"
install -D -t "$scratch/lib" "$BUILD"/lib/libpapers-over-*.so
rm "$scratch/lib/libpapers-over-openmpi.so"
expect "an installed tree finds its plug-in" 0 '^2 nodes$' \
    "$scratch/bin/papers" run --box mpi -n 2 "$scratch/bin/mpibox_node"
if ! matches "$(/sbin/ldconfig -p)" libpapers-over-openmpi; then
    expect "a missing plug-in names its package" 1 'install libopenmpi-dev' \
        env -u LD_LIBRARY_PATH "$scratch/bin/papers" run --box mpi:openmpi -n 2 true
fi
done_testing
