# shellcheck shell=bash
# What the shim's tests share. $mpi is mpich, openmpi, conda-mpich or conda-openmpi.
. tests/tap.sh

unset "${!PAPERS_MPI_@}"
export PAPERS_MPI_STATS=1
# No traffic leaves the machine, and start-up does not look for network cards.
export UCX_TLS=self,sm HYDRA_IFACE=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_osc=^ucx OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=0
mpi=mpich
time_limit=120

# The MPIs that a test of start and end loops over. conda.t names conda-forge's.
# shellcheck disable=SC2034
read -ra mpis <<<"${MPIS:-mpich openmpi}"

# mpi_program NAME: the path of $mpi's mpiexec, mpicc or mpifort.
mpi_program() {
    if [[ $mpi == conda-* ]]; then echo "$BUILD/$mpi/bin/$1"; else echo "$1.$mpi"; fi
}

# mpi_compile mpicc|mpifort ARGUMENT...: compiles and links for $mpi, with the system's compilers.
mpi_compile() {
    local flags=()
    [[ $mpi != conda-* ]] || flags=("-Wl,-rpath,$BUILD/$mpi/lib")
    MPICH_CC=${CC:-cc} OMPI_CC=${CC:-cc} MPICH_FC=gfortran OMPI_FC=gfortran \
        "$(mpi_program "$1")" "${@:2}" "${flags[@]}"
}

mpi_cc() { mpi_compile mpicc -D_GNU_SOURCE "$@"; }

# as_one_program RANKS COMMAND... : -n RANKS COMMAND...: sets $words to a size and one command that
# does the same. Debian 13's Open MPI crashes when it is given several.
as_one_program() {
    local size=0 script=''
    while (($#)); do
        size=$((size + $1))
        script+="((OMPI_COMM_WORLD_RANK >= $size)) || exec"
        shift
        while [[ $# != 0 && $1 != : ]]; do
            script+=" ${1@Q}"
            shift
        done
        script+='; '
        shift 2 || true
    done
    words=("$size" bash -c "$script")
}

# launch RANKS COMMAND...
launch() {
    local options=(-genv LD_PRELOAD "$BUILD/tests/yield.so") words=("$@")
    [[ $mpi == *mpich ]] || options=(--allow-run-as-root --oversubscribe --bind-to none)
    [[ $mpi != openmpi || " $* " != *' : -n '* ]] || as_one_program "$@"
    timeout --foreground -k 5 "$time_limit" "$(mpi_program mpiexec)" "${options[@]}" -n "${words[@]}"
}

failed_with() { ((status != 0 && status != 124)) && matches "$output" "$1"; }

# cases RANKS CASE...: runs them in one job under the shim, and checks that each got through.
cases() {
    local name ranks=$1
    shift
    run launch "$ranks" papers mpi "$BUILD/tests/shim_cases-$mpi" "$@"
    for name; do
        check "$mpi, ${PAPERS_BOX:-shm}, $ranks ranks: $name" matches "$output" "^passed $name\$"
    done
    check "  and the job ends well" test "$status" = 0
}

# counts CALL OFFLOADED FALLBACK [REST]: a row of the last run's table, as regular expressions.
counts() {
    check "  $1: offloaded $2, fallback $3 ${4-}" \
        matches "$output" "^$1 offloaded=$2 fallback=$3( .*)?${4:+ $4}\$"
}

some='[1-9][0-9]*'

# all_offloaded CALL...: the last run made each call, and none fell back, but for empty ones or a late scan.
all_offloaded() {
    local call
    for call; do counts "MPI_$call" "$some" '(0|([0-9]+) .* (late-rank|empty)=\2)'; done
}

collectives=(Bcast Reduce Allreduce Scan Exscan Gather Allgather Scatter Alltoall
    Reduce_scatter_block Ibarrier)
window_calls=(Win_create Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap)

answers() {
    PAPERS_MPI_LIMIT=4096 cases "$1" movement reductions same_bits ibarrier
    all_offloaded "${collectives[@]}"
}

vector_calls=(Gatherv Scatterv Allgatherv Alltoallv Alltoallw Reduce_scatter)

# Every collective in every form, among RANKS ranks.
forms() {
    local call
    PAPERS_MPI_LIMIT=4096 cases "$1" forms persistent_order request_progress
    for call in "${collectives[@]/Ibarrier/Barrier}" "${vector_calls[@]}"; do
        all_offloaded "$call" "I${call,}" "${call}_init"
    done
    PAPERS_MPI_LIMIT=256 cases "$1" long_blocks ragged_edges outstanding forms_ahead
    for call in Gatherv Iscatterv Alltoallv Ialltoallw; do
        counts "MPI_$call" '[0-9]+' "$some" "too-long=$some"
    done
}

requests() {
    PAPERS_MPI_LIMIT=4096 cases 2 threaded_requests persistent_fallbacks request_errors "$@"
    counts MPI_Allreduce_init 48 32 groups-used-up=32
    counts MPI_Gatherv_init 0 2 too-long=2
    check "  differing lengths are named" matches "$output" \
        'rank 0: rank 1 passed another length.*: MPI_Iallreduce of 12 bytes there'

    cases 1 threads_one_handle
    cases 2 counted_calls
    counts MPI_Neighbor_allgather 0 2 neighbourhood=2
    counts MPI_Ineighbor_alltoall 0 2 neighbourhood=2
    # Rank 0 waits for at least 0.1 s in each, which is more than 0.00% of any run that ends in time.
    local waited='seconds=(0\.[1-9]|[1-9])[0-9.]* share=[0-9.]*[1-9][0-9.]*%'
    counts MPI_Iallreduce 0 2 "$waited intercommunicator=2"
    counts MPI_Iallgather 2 0 "$waited"
    check "  the shares add up" shares_add_up
}

shares_add_up() {
    awk '/^MPI_/ { sub(/.*share=/, ""); rows += $1 }
        /^run / { split($0, part, "="); all = part[3] + 0; box = part[4] + 0 }
        END { exit !(box > 0 && box < all && all <= 100 && (rows - all) ^ 2 < 0.01) }' <<<"$output"
}

windows() {
    cases "$1" window_{counter,operators,datatypes,copies,locks,pscw,errors}
    all_offloaded "${window_calls[@]}"
}

rules() {
    cases 2 {ibarrier,send,rma}_progress progress_without_waiting release reused_handles \
        {delete,finalize}_callback
    all_offloaded Barrier Ibarrier Bcast Allreduce
    counts MPI_Scan 2 0
    counts MPI_Fetch_and_op 0 3 plain-window=3

    cases 2 many_communicators
    counts MPI_Allreduce 64 16 groups-used-up=16
    counts MPI_Bcast 2 0

    cases 3 threads
    counts MPI_Allreduce '5[0-9][0-9]' '[0-9]+'

    cases 2 fallbacks bad_arguments window_refusals
    counts MPI_Bcast 0 15 'bad-argument=11 empty=2 too-long=2'
    counts MPI_Allreduce 4 "$some" 'empty=2 operator=2 datatype=4 intercommunicator=2'
    counts MPI_Gather 2 2 bad-argument=2
    counts MPI_Barrier 0 4 one-rank=2
    counts MPI_Win_create "$some" 6 'not-asked=2 window-too-large=2 cells-used-up=2'

    PAPERS_MPI_ATOMICS=1 cases 2 window_unchanged
    counts MPI_Fetch_and_op 6 0
}

# Senders that run ahead, among RANKS ranks.
ahead() {
    PAPERS_MPI_LIMIT=64 cases "$1" ahead ahead_computing crossed_order roomy_root rounding \
        ahead_to_the_end
    all_offloaded Reduce Scatter Allreduce
    counts MPI_Bcast "$some" $((14 * $1)) no-group-yet=$((14 * $1))
    PAPERS_MPI_LIMIT=64 cases "$1" random_calls empty_calls refused_on_one_rank stray_part
}

disagreements() {
    PAPERS_MPI_LIMIT=64 cases 2 ahead_scans lengths_differ calls_differ refused_on_one_rank \
        stray_part
    check "  differing lengths are named" matches "$output" \
        'rank 1: rank 0 passed another length.*: MPI_Bcast of 160 bytes there, MPI_Bcast of 8 bytes'
    check "  so are differing calls" matches "$output" \
        'rank 0: rank 1 made another .*: MPI_Barrier there, MPI_Allreduce of 4 bytes here'
}

# The first rank has a stand-in for a GPU, under the name of this LIBRARY.
with_gpu() {
    local command=(papers mpi "$BUILD/tests/shim_cases-$mpi" device_memory)
    "${CC:-cc}" -shared -fPIC -Wl,-soname,"$1" -o "$scratch/$1" tests/shim/mock/gpu.c
    expect "$mpi: only MPI touches device memory, with $1" 0 '^passed device_memory' \
        launch 1 env "LD_PRELOAD=$scratch/$1" "${command[@]}" : -n 1 "${command[@]}"
    counts MPI_Bcast 0 4 gpu=4
    all_offloaded Barrier
}

devices() {
    local call
    with_gpu libcuda.so.1
    for call in Allreduce Allgather Alltoall; do counts "MPI_$call" 2 2 gpu=2; done
}

fortran() {
    local binding
    for binding in 77 90 2008; do
        expect "$mpi: Fortran binding $binding" 0 '^total offloaded=34 fallback=0$' \
            launch 2 papers mpi "$BUILD/tests/fortran$binding-$mpi"
    done
}
