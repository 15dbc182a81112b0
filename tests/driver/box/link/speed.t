#!/bin/bash
# The firmware's speed, in emulated time and counted port operations, both of which are exact.
# shellcheck source=tests/tap.sh
. tests/tap.sh

# at_most ROW FIELD LIMIT
at_most() {
    local value
    value=$(sed -En "s/^$1 (.* )?$2=([0-9]+).*/\2/p" <<<"$output")
    [[ $status == 0 && -n $value ]] && ((value > 0 && value <= $3))
}

run papers run --box emu -n 4 "$BUILD/tests/link_speed"
check "last arrival to release takes at most 100 ns" at_most release ns 100
check "a barrier takes at most 0.5 us" at_most barrier ns 500
check "a barrier is one write and one read" at_most barrier port_operations 2
for row in any all; do
    check "$row takes at most 3 us" at_most $row ns 3000
done
for row in sum floatsum putget mixed; do
    check "a 32-bit $row takes at most 15 us" at_most $row ns 15000
    check "a 32-bit $row takes at most 120 port operations" at_most $row port_operations 120
done
check "a 64-bit broadcast takes at most 20 us" at_most bcast ns 20000
check "Fetch&Add takes at most 20 us" at_most fetchadd ns 20000
check "and so it does with a wider operand" at_most fetchadd1000 ns 20000
for limit in barrier:500 any:3000 all:3000 sum:15000 putget:15000 mixed:15000 bcast:20000 fetchadd:20000; do
    check "${limit%:*} keeps its limit as a lone call too" at_most "${limit%:*}" alone_ns "${limit#*:}"
done

# Ports 0 and 2 of the child, and of the root, leave a gap in the pins that PIO reads.
PAPERS_EMU_LAYOUT='(l()l)()l' run papers run --box emu -n 3 "$BUILD/tests/link_speed" barrier release
check "with gaps among the ports a release takes at most 100 ns" at_most release ns 100
check "a further level of the tree adds at most 200 ns" at_most level ns 200
check "a barrier through two levels is one write and one read" at_most barrier port_operations 2

done_testing
