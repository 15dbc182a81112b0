#!/bin/bash
# suite: emu
# limit: 600
# papers doctor names faults of each wire, with the firmware's own wire test, on each kind of port.
. tests/tap.sh
. tests/cli/bringup/common.sh

faults=('open node0 '{mosi,sclk,cs,miso,attn,release} 'stuck node0 '{'sclk 1','cs 0','miso 1'}
    'swap node0 '{'mosi sclk','sclk cs','miso release'} 'short node0 '{'mosi cs 0','mosi sclk 1','miso attn 0'})

# The faults take the kinds of port in turn.
ports=(pi4 pi5 spidev pi4-gpio pi5-gpio libgpiod)
for i in "${!faults[@]}"; do
    port=${ports[(i + i / 6) % 6]}
    PAPERS_EMU_COST=$port examine_emu "${faults[i]}"
    check "$port: ${faults[i]}" finds "$(finding "${faults[i]}")"
done

examine_emu 'open node0 cs; open node0 miso'
check 'two that seem open may be swapped across directions' says 'CS and MISO would also read so'
examine_emu 'swap node0 miso attn; swap node0 miso release'
check 'three out of order get the whole wiring list' finds 'MISO, ATTN and RELEASE are mixed up'
examine_emu 'open node0 attn; open node0 release'
check 'and two open wires of one direction' finds "$(on_pin attn) is open" "$(on_pin release) is open"
examine_emu 'open node0 mosi; open node0 sclk'
check 'or of the other' finds "$(on_pin mosi) is open" "$(on_pin sclk) is open"
subtest 'the firmware blinks only when it should' env PAPERS_EMU_PACE=100 "$BUILD/tests/blinking"
done_testing
