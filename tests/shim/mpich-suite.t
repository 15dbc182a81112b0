#!/bin/bash
# suite: mpi
# limit: 900
# MPICH's own test/mpi/coll: whatever passes without the shim must pass with it.
# An argument picks the entries that match it.
. tests/shim/mpi.sh
time_limit=120

source=$(mk/setup/mpich-source) || exit
programs=$source/built

# The entries of MPICH's list, but for those that ask for gigabytes. bcast is listed apart, since
# MPICH generates its entries: it gives each rank another datatype of the same signature.
entries() {
    grep -E '^[a-z]' "$source/coll/testlist.in" | grep -v ' mem='
    echo "bcast 4 arg=-seed=1 arg=-testsize=8 arg=-count=1 arg=-type=MPI_INT:4+MPI_DOUBLE:8"
    echo "bcast 4 arg=-seed=2 arg=-testsize=8 arg=-count=17 arg=-type=MPI_SHORT_INT"
}
mapfile -t list < <(entries | grep -E -- "${1:-.}")
mapfile -t targets < <(printf '%s\n' "${list[@]}" | sed 's/ .*/.test/' | sort -u)
mkdir -p "$programs"
MAKEFLAGS='' run make -s -j"$(nproc)" -C "$programs" -f "$PWD/tests/shim/mpich-suite.mk" \
    "SOURCE=$source" "${targets[@]}"
check "the suite builds" test "$status" = 0

passed() { ended_with 0 '^ No Errors$'; }

for entry in "${list[@]}"; do
    read -r name ranks settings <<<"$entry"
    command=("$programs/$name.test")
    for setting in $settings; do
        [[ $setting != arg=* ]] || command+=("${setting#arg=}")
    done
    run launch "$ranks" papers mpi --strict "${command[@]}"
    echo "$output" >>"$scratch/tables"
    if passed || ! (run launch "$ranks" "${command[@]}" && ! passed); then
        check "$entry" passed
    else
        check "$entry # SKIP it fails without the shim too" true
    fi
done

# A shim that left everything to MPI would pass all of those.
offloads() { awk -F'[ =]' -v call="$1" '$1 == call { n += $3 } END { print n + 0 }' "$scratch/tables"; }
if (($# == 0)); then
    for call in "${collectives[@]}" Barrier "${vector_calls[@]}" Ibcast Iallreduce Ialltoallv; do
        count=$(offloads "MPI_$call")
        check "MPI_$call was offloaded $count times" test "$count" -ge 8
    done
    count=$(offloads total)
    check "$count calls were offloaded in all" test "$count" -ge 50000
fi
done_testing
