#!/bin/bash
# Asking a launcher for the job's size must not spoil MPI's own start or end.
. tests/shim/mpi.sh
export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1

for mpi in "${mpis[@]}"; do
    case $mpi in
    *mpich) launcher=("$(mpi_program mpiexec)" -pmi-port) ;;
    conda-openmpi) launcher=("$(mpi_program prterun)" --map-by :OVERSUBSCRIBE) ;;
    *) continue ;; # Open MPI 4 has no launcher that leaves the size out
    esac
    mpi_cc -Iinclude -o "$scratch/both" tests/cli/beside_mpi.c -L"$BUILD/lib" -lpapers \
        -Wl,-rpath,"$BUILD/lib"
    for when in before during after; do
        expect "$mpi: a job is joined $when MPI" 0 '^2 nodes, 2 ranks$' \
            timeout 60 "${launcher[@]}" -n 2 "$scratch/both" $when
    done
    expect "$mpi: and again and again by a script" 0 '' timeout 60 "${launcher[@]}" -n 2 \
        sh -c 'papers barrier --tag 1 && papers barrier --tag 2 && papers barrier --tag 3'
done
done_testing
