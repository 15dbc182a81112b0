#!/bin/bash
# The shim beside other PMPI tools, and under an MPI or a binding that comes late.
. tests/shim/mpi.sh
time_limit=40
sources=tests/shim/loading
loader=$BUILD/lib/libpapers-mpi.so
cc=${CC:-cc}

library() { mpi_cc -O2 -shared -fPIC -o "$scratch/$1" "${@:2}"; }
tool_lines() { grep '^tool saw' <<<"$output" | sort; }
offloaded() { ended_with 0 '^total offloaded=6 fallback=0$'; }

# saw CALL...: the tool saw each of these once on each rank, and nothing else.
saw() { [[ $(tool_lines) == $(printf 'tool saw MPI_%s\n' "$@" "$@" | sort) ]]; }

# both_see NAME 'CALL...' COMMAND...
both_see() {
    local calls
    read -ra calls <<<"$2"
    run launch 2 env PAPERS_MPI_STRICT=1 "${@:3}"
    check "$mpi: $1: the shim gets every call" offloaded
    check "  and so does the tool" saw "${calls[@]}"
}

# shim_sees NAME COMMAND...
shim_sees() {
    run launch 2 papers mpi --strict "${@:2}"
    check "$mpi: $1" offloaded
}

"$cc" -o "$scratch/host" "$sources/plugin_host.c" -ldl
"$cc" -shared -fPIC -DLIBRARY -o "$scratch/libforeign.so" "$sources/foreign_mpi.c"
all='Init Comm_size Allreduce Wait'

for mpi in "${mpis[@]}"; do
    tool=$scratch/libtool.so
    library libtool.so "$sources/profiler.c"
    library libwait.so -DWAIT_ONLY -DEARLY_WAIT=PMPI_Wait "$sources/profiler.c"
    library libdlsym.so -DWAIT_ONLY -DEARLY_WAIT=BY_DLSYM \
        "$sources/profiler.c" -ldl
    mpi_cc -O2 -fPIC -c -o "$scratch/work.o" "$sources/work.c"
    library work.so "$scratch/work.o"
    library profiled.so "$scratch/work.o" "$tool"
    mpi_cc -o "$scratch/plain" "$scratch/work.o" -ldl
    mpi_cc -o "$scratch/linked" "$scratch/work.o" "$tool" -ldl
    mpi_cc -no-pie -fvisibility=hidden -Wl,-z,now -o "$scratch/static" "$scratch/work.o" \
        "$sources/profiler.c" -ldl

    both_see "a linked tool" "$all" papers mpi "$scratch/linked"
    both_see "a tool preloaded first" "$all" "LD_PRELOAD=$tool:$loader" "$scratch/plain"
    both_see "a tool preloaded last" "$all" "LD_PRELOAD=$loader:$tool" "$scratch/plain"
    both_see "a tool inside the program" "$all" papers mpi "$scratch/static"
    both_see "a tool for MPI_Wait alone, with its address" Wait "LD_PRELOAD=$loader:$scratch/libwait.so" \
        "$scratch/plain"
    both_see "a tool and MPI in a plug-in" "$all" papers mpi "$scratch/host" "$scratch/profiled.so"
    late=("$scratch/host" "$scratch/work.so" "$scratch/profiled.so")
    if [[ $mpi == openmpi ]]; then # It makes itself global in MPI_Init, which hides the tool.
        shim_sees "a tool loaded after MPI_Init" "${late[@]}"
    else
        both_see "a tool loaded after MPI_Init" 'Comm_size Allreduce Wait' papers mpi "${late[@]}"
    fi

    one_rank=(papers mpi "$scratch/plain" : -n 1 env "LD_PRELOAD=$loader:$scratch/libdlsym.so"
        "$scratch/plain")
    expect "$mpi: one rank's tool uses dlsym: all step aside" 0 \
        'plain MPI: rank 1 .*libdlsym.so has its own MPI_Wait' launch 1 "${one_rank[@]}"
    counts total 0 6
    PAPERS_MPI_STRICT=1 run launch 1 "${one_rank[@]}"
    check "  or --strict fails" failed_with 'error: rank 1 .*libdlsym.so'

    library libheap.so -DWAIT_ONLY -DEARLY_WAIT=PMPI_Wait -DON_HEAP "$sources/profiler.c"
    expect "$mpi: a tool keeps an address on the heap: all step aside" 0 'plain MPI: .*libheap.so' \
        launch 2 env "LD_PRELOAD=$loader:$scratch/libheap.so" "$scratch/plain"

    DEEP=1 shim_sees "a library loaded with RTLD_DEEPBIND" "$scratch/plain" "$scratch/work.so"
    binding=-DF08
    [[ $mpi != conda-* ]] || binding=-UF08 # Their modules are for a newer gfortran.
    mpi_compile mpifort "$binding" -shared -fPIC -o "$scratch/fortran.so" "$sources/fortran_work.F90"
    shim_sees "a Fortran library loaded after MPI_Init" "$scratch/plain" "$scratch/fortran.so"

    DEEP=1 run launch 1 papers mpi --strict "$scratch/host" "$scratch/work.so"
    check "$mpi: started past the loader: --strict fails" failed_with 'error: .*past the shim'
    BYSTANDER=$scratch/libforeign.so expect "$mpi: beside a second MPI" 0 'plain MPI: .*libforeign' \
        launch 2 papers mpi "$scratch/host" "$scratch/work.so"

    mpi_cc -o "$scratch/session" "$sources/session_only.c"
    run launch 1 papers mpi --strict "$scratch/session"
    if [[ $mpi == openmpi && $(pkg-config --modversion ompi-c) == 4.* ]]; then
        check "$mpi: has no sessions, even with the loader" test "$status" = 0
    else
        check "$mpi: sessions alone fail --strict" failed_with 'error: .*sessions'
    fi

    [[ $mpi == mpich ]] || continue
    mpi_cc -DBOTH_NAMES -o "$scratch/both" "$sources/work.c" -ldl
    shim_sees "PMPI_Barrier stays plain beside MPI_Barrier, and PMPI_Wait ends an Ibarrier" "$scratch/both"
    # shellcheck disable=SC2046
    "$cc" -s -o "$scratch/monolith" "$scratch/work.o" -ldl -lm \
        $(pkg-config --static --libs mpich | sed 's/-lmpichfort//; s/-lmpich/-l:libmpich.a/')
    run launch 1 papers mpi --strict "$scratch/monolith"
    check "$mpi: a static MPI fails --strict" failed_with 'error: MPI is linked statically'
done

run papers mpi cat /proc/self/maps
check "the loader brings no MPI of its own" \
    test "$(grep -Eo 'libpapers-mpi|/libmpi' <<<"$output" | sort -u)" = libpapers-mpi

"$cc" -o "$scratch/foreign" "$sources/foreign_mpi.c" "$scratch/libforeign.so"
expect "an unknown MPI runs untouched" 0 '^barrier on 2.5, started 1$' papers mpi "$scratch/foreign"
check "  and a line says why" matches "$output" 'plain MPI: .*libforeign.so has the ABI of neither'
expect "  or --strict fails" 1 'error: .*libforeign.so' papers mpi --strict "$scratch/foreign"
done_testing
