#!/bin/bash
# The ways to load the shim, and what it does when it cannot use the box.
. tests/shim/mpi.sh

program=$BUILD/tests/shim_cases-mpich
basic=(papers mpi "$program" basic)
all='^total offloaded=4 fallback=0$'
lines() { [[ $(grep -Ec -- "$2" <<<"$output") == "$1" ]]; }
fell_back() { ended_with 0 '^MPI_Barrier offloaded=0 .* no-box=[0-9]+$' && lines 1 "plain MPI: $1"; }

expect "LD_PRELOAD" 0 "$all" launch 2 env "LD_PRELOAD=$BUILD/lib/libpapers-mpi.so" "$program" basic
check "a row has calls and time" lines 1 '^MPI_Barrier offloaded=2 fallback=0 calls=2 seconds=[0-9.]+ share=[0-9.]+%$'
check "the total comes last" matches "$(grep -v ^passed <<<"$output" | tail -n 1)" "$all"
for mpi in openmpi mpich; do
    expect "$mpi: linked, beside the program's own papers_open" 0 '^mpi=2 papers=2' \
        launch 2 "$BUILD/tests/both-$mpi"
    counts total 2 0
done
PAPERS_MPI_STATS='' run launch 2 "${basic[@]}"
check "it is silent by default" test "$output" = "passed basic"
MISS_INIT=1 run launch 2 "${basic[@]}"
check "it stays inert if it missed MPI_Init" ended_with 0 '^passed basic$'
check "  and the statistics say so, once" lines 1 'plain MPI: the program started MPI past the shim'
MISS_INIT=1 run launch 2 papers mpi --strict "$program" basic
check "  and --strict fails" failed_with 'error: the program started MPI past the shim'
expect "--strict asks nothing of a program without MPI" 0 '^over$' papers mpi --strict echo over
PAPERS_MPI_LIMIT=3 expect "PAPERS_MPI_LIMIT" 0 'too-long=2$' launch 2 "${basic[@]}"
expect "rank 0's limit rules" 0 "$all" launch 1 "${basic[@]}" : -n 1 env PAPERS_MPI_LIMIT=0 "${basic[@]}"

PAPERS_BOX=abacus run launch 2 "${basic[@]}"
check "an unknown box: plain MPI, and one line says why" fell_back 'rank 0 .*abacus'
run launch 1 "${basic[@]}" : -n 1 env PAPERS_TIMEOUT=soon "${basic[@]}" : -n 1 "${basic[@]}"
check "one rank cannot open the box: the others stop waiting" fell_back 'rank 1 .*PAPERS_TIMEOUT'
run launch 1 "${basic[@]}" : -n 1 env PAPERS_BOX=abacus "${basic[@]}"
check "ranks name different kinds of box" fell_back 'rank 1 .*another kind'
PAPERS_MPI_LIMIT=lots run launch 2 "${basic[@]}"
check "a malformed setting is named" fell_back '.*PAPERS_MPI_LIMIT .*"lots"'
run launch 2 -launcher fork -hosts 127.0.0.1,127.0.0.2 "${basic[@]}"
check "shm across hosts" fell_back '.*host'
run launch 2 papers mpi --strict --box abacus "$program" basic
check "--strict makes it an error" failed_with 'error: rank 0 .*abacus'
check "  by an abort, whose status no Hydra loses" matches "$output" '^papers-mpi: fatal error: Other MPI error'
check "  and the program does not run" lines 0 '^passed'
run launch 2 papers mpi "$program" early_exit
check "a rank that finalizes early is an error, not a hang" failed_with 'papers-mpi: rank 0: .*rank 1'
run launch 2 papers mpi "$program" straddled_bcast
check "so are lengths on both sides of a limit" failed_with 'rank 1: rank 0 passed another length'
run launch 2 papers mpi "$program" straddled_allreduce
check "  or on both sides of 0, in a group" failed_with 'rank 0: rank 1 passed another length'
PAPERS_MPI_LIMIT=4 cases 3 late_before_fallback
counts MPI_Bcast 60 120

expect "--mpi cannot pick the wrong shim" 0 '^total offloaded=2 ' \
    papers mpi --mpi mpich "$BUILD/tests/shim_cases-openmpi" basic
expect "nor can the preloaded name" 0 '^total offloaded=2 ' \
    env "LD_PRELOAD=$BUILD/lib/libpapers-openmpi.so" "$program" basic
LD_PRELOAD=libm.so.6 expect "other preloads are kept" 0 '^libm.so.6:/.*/libpapers-mpi.so$' \
    papers mpi printenv LD_PRELOAD
expect "--timeout" 0 '^(0\.5|500ms)$' papers mpi --timeout 500ms printenv PAPERS_TIMEOUT
expect "-np belongs to mpiexec" 2 'mpiexec -n N papers mpi' papers mpi -np 2 "$program"
expect "no program" 2 'name a program' papers mpi --stats
expect "a missing program" 127 'cannot run .*absent' papers mpi "$scratch/absent"

moved="$scratch/a prefix"
mkdir -p "$moved"/{bin,lib}
cp "$BUILD/bin/papers" "$moved/bin"
expect "a shim that was not built" 1 'libpapers-mpi.so is missing' "$moved/bin/papers" mpi "$program"
cp -P "$BUILD"/lib/libpapers{.so*,-mpi.so} "$moved/lib"
run launch 2 "$moved/bin/papers" mpi "$program" basic
check "no shim for this MPI: the program runs" ended_with 0 '^passed basic$'
check "  and one line says what is missing" lines 1 'plain MPI: no shim fits .*papers/build-shim'
cp "$BUILD/lib/libpapers-shim-mpich.so" "$moved/lib"
expect "a prefix with a space" 0 "$all" launch 2 "$moved/bin/papers" mpi "$program" basic

run launch 2 "$BUILD/examples/cg-mpich" 6
plain=${output% seconds=*}
expect "conjugate gradients: the same steps and error" 0 "^$plain " \
    launch 2 papers mpi "$BUILD/examples/cg-mpich" 6
all_offloaded Allreduce
done_testing
