#!/bin/bash
# Emulated time: what a node is charged, and that no node can hold it up for ever.
. tests/tap.sh

node=$BUILD/tests/emu_node
export PAPERS_JOB=time-$$ NOTE=$scratch/note

# pair SCENE: plays it on two nodes started by hand, and succeeds if the first does.
pair() {
    rm -f "$NOTE"
    PAPERS_SIZE=2 PAPERS_RANK=1 "$node" "$1" &
    PAPERS_SIZE=2 PAPERS_RANK=0 timeout 60 "$node" "$1"
    local result=$?
    wait 2>/dev/null
    return $result
}

PAPERS_EMU_PATIENCE_MS=60000 expect "a node's own computing is not charged unless it says so" 0 '^-?[01] ns more$' \
    pair computes
for absence in sleeps stops; do
    PAPERS_EMU_PATIENCE_MS=600000 expect "time goes on without a node that $absence" 0 'went on' \
        pair $absence
done
expect "and without one that spins, once patience runs out" 0 'went on' pair spins

# 12,000 instructions, and one look at the pins.
for pair in pi4:8090 pi5:6090 spidev:8800; do
    PAPERS_EMU_COST=${pair%:*} expect "${pair%:*} is charged at its rates" 0 \
        "^40 ns for the clock, ${pair#*:} ns for the rest$" "$node" is-charged
done
PAPERS_EMU_PACE=1000 expect "one thread's wait leaves the port to another" 0 '^pins 2$' \
    timeout 60 "$node" waits-in-a-thread
PAPERS_EMU_PACE=1000 expect "400 million idle cycles are skipped" 0 '^2000 ms$' timeout 30 "$node" idles
expect "a long sleep is interrupted, for signals" 0 'came back early' timeout 30 "$node" naps

barriers() {
    PAPERS_EMU_PATIENCE_MS=60000 PAPERS_EMU_VCD=$scratch/$1 papers run --box emu -n 3 papers barrier
}
# The nodes' random session numbers go over the data wires, so only the barrier's are compared.
barrier_edges() {
    awk '/^\$var/ && /_release / { wanted[$4] = 1 } /^#/ { time = $0 }
        /^[01z]w/ && substr($0, 2) in wanted { print time, $0 }' "$scratch/$1"
}
barriers first.vcd
barriers second.vcd
# Some 100 ns vary from run to run. Real time, were it to leak in, would add many microseconds.
last_edge() { barrier_edges "$1" | tail -n 1 | cut -d ' ' -f 1 | tr -d '#'; }
output=$(($(last_edge first.vcd) - $(last_edge second.vcd)))
check "two runs of a job are released within 1 us of each other" test "${output#-}" -lt 1000
check "the waveform has six wires a cable" test "$(grep -c '^.var wire' "$scratch/first.vcd")" = 18
check "and the barrier is in it" test "$(barrier_edges first.vcd | grep -c ' 1w')" -ge 3
done_testing
