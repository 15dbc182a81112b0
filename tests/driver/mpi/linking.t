#!/bin/bash
# The mpi box finds the program's MPI, and ends cleanly, however libpapers is linked or loaded.
# shellcheck source=tests/shim/mpi.sh
. tests/shim/mpi.sh
export PAPERS_BOX=mpi
time_limit=30

# Each job runs in an empty folder.
job() { (cd "$(mktemp -d -p "$scratch")" && launch 2 "$@"); }

# The static library's own needs are those of the shared one.
read -ra needs < <(readelf -d "$BUILD/lib/libpapers.so" | sed -n 's/.*NEEDED.*\[\(lib.*\)\]/-l:\1/p' | xargs)
static=("$BUILD/lib/libpapers.a" "${needs[@]}" "-Wl,--disable-new-dtags,-rpath,$BUILD/lib")
shared=(-L"$BUILD/lib" -lpapers "-Wl,-rpath,$BUILD/lib")

# hybrid NAME FLAG...
hybrid() {
    local name=$1
    shift
    mpi_cc -I. -Iinclude -pthread -o "$scratch/hybrid" tests/driver/mpi/hybrid.c "$@"
    expect "$mpi: $name" 0 '^finished$' job "$scratch/hybrid" init
}

for mpi in "${mpis[@]}"; do
    hybrid "the static library, with imports bound at once" "${static[@]}" -Wl,-z,now,-z,relro
    [[ $mpi == openmpi ]] || hybrid "PMPI_Finalize, as Fortran calls" -DMPI_Finalize=PMPI_Finalize "${shared[@]}"
    [[ $mpi != mpich ]] || hybrid "linked after MPI" -Wl,--no-as-needed -lmpich "${shared[@]}"
    [[ $mpi == conda-* ]] || continue
    expect "$mpi: loaded by Python, after mpi4py" 0 '^finished' \
        job "$BUILD/$mpi/bin/python" "$PWD/tests/driver/mpi/with_mpi4py.py" "$BUILD/lib/libpapers.so"
    expect "$mpi: a program with no MPI of its own" 0 '^2 nodes$' job "$BUILD/tests/mpibox_node"
done
done_testing
