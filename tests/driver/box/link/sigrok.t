#!/bin/bash
# suite: link
# The link is plain SPI: sigrok's decoder reads a job from the emulator's waveform, and Python's own
# CRC agrees with every frame.
. tests/tap.sh

export PAPERS_EMU_VCD=$scratch/job.vcd

# decode CABLE [MODE]
decode() {
    local mode=${2-3} wires=clk=$1_sclk:mosi=$1_mosi:miso=$1_miso:cs=$1_cs
    sigrok-cli -I vcd:compress=100 -i "$PAPERS_EMU_VCD" -A spi=miso-transfer:mosi-transfer \
        -P "spi:$wires:cpol=$((mode >> 1)):cpha=$((mode & 1))" |
        python3 tests/driver/box/link/decoded_frames.py
}

job() { papers run --box emu -n 2 "$BUILD/tests/kernel_node" sums=18 barriers=20 >/dev/null; }
has_lines() { (($(grep -Ec "$2" <<<"$output") >= $1)); }

# The first sum is of 17 and 18, and the box's answer is 35.
for host in pi4 pi5 pi4-gpio; do
    PAPERS_EMU_COST=$host check "$host: a job runs" job
    expect "$host: every frame is sound, and one has the node's part" 0 '^up 06.*12000000$' decode node1
    check "$host: another has the sum" has_lines 1 '^down 09.*23000000$'
    check "$host: the barriers are tokens" has_lines 36 '^(up|down) token$'
done

PAPERS_EMU_LAYOUT='l(l)' check "a job runs on a tree" job
expect "a child box speaks the same" 0 '^down 09.*23000000$' decode box1
expect "another SPI mode does not fit" 1 'a bad CRC|a wrong arrival' decode box1 2

PAPERS_EMU_FAULTS='on node1 up 1500 pulse node1 mosi 100ns' check "a job outlasts a few wrong bits" job
expect "which the decoder sees" 1 'a bad CRC going up' decode node1
done_testing
