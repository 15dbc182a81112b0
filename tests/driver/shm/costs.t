#!/bin/bash
# What the virtual box takes of the machine: system calls, allocations, memory and processor time.
. tests/tap.sh

costs=$BUILD/tests/shm_costs

expect "the hot path allocates nothing" 0 '^[1-9][0-9]* allocations to start, 0 after$' \
    env PAPERS_JOB="costs-$$" strace -o "$scratch/trace" "$costs"

# Where the kernel cannot give the time without a call, reading the clock is excused.
output=$(sed -n '/^getppid/,/^getppid/p' "$scratch/trace" | grep -v ^clock_gettime | cut -d'(' -f1)
check "the hot path makes no system call" test "$output" = $'getppid\ngetppid'

promise="nodes with their own cores wait without the kernel"
run papers run -n 2 "$costs" spinning
if ended_with 0 'the cores were shared'; then
    check "$promise # SKIP no two cores are free" true
else
    check "$promise" ended_with 0 'without a pause, 0 allocations'
fi

under_a_mebibyte() { ended_with 0 '^[0-9]+ KiB a node$' && ((${output%% *} < 1024)); }
for size in 2 64; do
    run papers run -n "$size" "$costs" memory
    check "$size nodes with every group in use take under 1 MiB each ($output)" under_a_mebibyte
done

expect "after a second, a wait takes under 1% of a core" 0 'used 0\.' \
    papers run -n 4 "$BUILD/tests/shm_node" wait
done_testing
