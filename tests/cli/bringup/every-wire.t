#!/bin/bash
# suite: emu
# limit: 600
# papers doctor names each fault of each wire, with the firmware's own wire test, on each kind of port.
. tests/tap.sh
. tests/cli/bringup/common.sh

export PAPERS_EMU_PACE=100
unset PAPERS_PACE

faults=('stuck node0 cs 0')
for wire in mosi sclk cs miso attn release; do
    faults+=("open node0 $wire")
    [[ $wire == cs ]] || faults+=("stuck node0 $wire 1")
done
for pair in 'mosi sclk' 'mosi cs' 'sclk cs' 'miso attn' 'miso release' 'attn release'; do
    faults+=("swap node0 $pair" "short node0 $pair "{0,1})
done

# The faults take the kinds of port in turn.
ports=(pi4 pi5 spidev pi4-gpio pi5-gpio libgpiod)
for i in "${!faults[@]}"; do
    port=${ports[(i + i / 6) % 6]}
    run env PAPERS_EMU_COST="$port" PAPERS_EMU_FAULTS="${faults[i]}" papers doctor --box emu
    check "$port: ${faults[i]}" finds "$(finding "${faults[i]}")"
done
done_testing
