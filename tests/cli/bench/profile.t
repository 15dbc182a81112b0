#!/bin/bash
# papers tune's choice of limits, and the reading of profiles.
. tests/tap.sh
. tests/cli/bench/common.sh

for file in shim/defaults/*; do
    is "$file rules every call" 11 "$(papers tune --check "$file" | grep -o '^MPI_[A-Za-z_]*' | uniq | wc -l)"
done
cd "$scratch" || exit
rules() { papers tune --check "$1" | xargs; }

{
    echo op,bytes,nodes,path,median_us,box
    while read -r op bytes nodes ours plain; do
        printf '%s\n' "$op,$bytes,$nodes,shim,$ours,usb:E660" "$op,$bytes,$nodes,mpi,$plain,"
    done <<'END'
reduce 4096 2 1 9
reduce 8 2 1 2
reduce 512 2 3 2
reduce 64 2 2.08 2
reduce 8 4 1 2
gather 8 4 0.14 0.1
gather 16 4 1 2
gather 32 4 3 2
bcast 0 2 9 1
bcast 8 2 3 2
barrier 0 2 3 2
barrier 0 4 1 2
END
    printf '%s\n' scan,8,2,box,1, scan,8,2,mpi,2, reduce,8,4,box,9,
} >times.csv
papers tune --from times.csv -o tuned 2>/dev/null
is "each limit is the longest buffer before the first loss" \
    "papers-profile 1 box usb MPI_Bcast 2 never MPI_Allreduce 2 64 MPI_Allreduce 4 8 MPI_Scan 2 8 MPI_Allgather 4 64 MPI_Barrier 2 never MPI_Barrier 4 always" \
    "$(rules tuned)"
check "and shows its evidence" grep -q '# at 64: 2.08 / 2.00; loses at 512: 3.00 / 2.00$' tuned
grep -v ,mpi, times.csv >alone.csv
expect "it needs MPI's times" 1 'no collective was timed both' papers tune --from alone.csv -o tuned
check "  and then leaves the old profile" grep -q MPI_Scan tuned

printf '\xEF\xBB\xBF# mine\r\n\r\n PAPERS-Profile\t1\r\nBox SHM # here\r\nmpi_BCAST ANY Always\r\n\tbcast  8  64#x\rScan 2 0' >edited
is "comments, blank lines, CRLF, a byte-order mark and case make no difference" \
    "papers-profile 1 box shm MPI_Bcast 8 64 MPI_Bcast any always MPI_Scan 2 never" "$(rules edited)"

# refused MESSAGE LINE: as the fourth line of a profile.
refused() {
    printf 'papers-profile 1\r\n\r\nMPI_Scan 2 8\r\n%b\r\n' "$2" >bad
    expect "refused: $2" 1 "bad, line 4: $1" papers tune --check bad
}
refused '"MPI_Send" is no collective' 'MPI_Send 2 8'
refused 'a rule is a call' 'MPI_Bcast 2'
refused 'a rule is a call' 'MPI_Bcast 2 1 024 x y'
refused 'the ranks must .*"0"' 'MPI_Bcast 0 8'
refused 'the bytes must .*"1k"' 'MPI_Bcast 2 1k'
refused 'the bytes must .*"-1"' 'MPI_Bcast 2 -1'
refused 'the bytes must' 'MPI_Bcast 2 18446744073709551624'
refused 'a barrier takes' 'MPI_Barrier 2 8'
refused 'line 3 already has a rule for MPI_Scan' 'scan 2 16'
refused 'this is not plain text' 'M\0P\0I\0'
refused '.* is too long' "MPI_Bcast 2 $(printf '%050d' 1)"
echo 'papers-profile 2' >bad
expect "a later version" 1 'line 1: .*version 2' papers tune --check bad
expect "an empty file" 1 'line 1: a profile starts with' papers tune --check /dev/null
expect "an endless file" 1 'over 1 MiB' papers tune --check /dev/zero
{ echo papers-profile 1 && seq -f 'bcast %g 8' 513; } >bad
expect "too many rules" 1 'line 514: .*at most 512' papers tune --check bad
done_testing
