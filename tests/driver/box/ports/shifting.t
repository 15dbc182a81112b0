#!/bin/bash
# suite: emu
# Each port's own code, on the emulator's registers: what it puts on the wires, and how fast.
. tests/tap.sh

export PAPERS_JOB=shifting-$$

# What emu_node's scene writes, and the zeros of its reads, as patterns. A port may add three bytes.
for ((count = 1; count <= 64; count += count < 20 ? 1 : 11)); do
    for ((i = 0; i < count; i++)); do printf %02x $(((count + i * 37) % 256)); done
    echo "(..){0,3}"
    echo "(00){$count,$((count + 3))}"
done >"$scratch/wanted"

sent_right() {
    local sent wanted
    while IFS=' ' read -r sent wanted; do
        [[ $sent =~ ^$wanted$ ]] || return
    done < <(paste -d ' ' <(grep -v = <<<"$output") "$scratch/wanted")
}

# within NAME LEAST MOST...: the shortest of each interval, in ns.
within() {
    while (($#)); do
        local ns
        ns=$(sed -n "s/^$1=//p" <<<"$output")
        ((ns >= $2 && ns <= $3)) || return
        shift 3
    done
}

while read -r host up down; do
    PAPERS_EMU_COST=$host PAPERS_EMU_VCD=$scratch/vcd expect "$host reads every length, by the manual" \
        0 '^0 wrong, 0 misuses$' "$BUILD/tests/emu_node" transfers
    run awk -f tests/driver/box/ports/waveform.awk "$scratch/vcd"
    check "and writes every length" sent_right
    check "within the link's limits, at $up ns up and $down down" \
        within up 32 "$up" down 44 "$down" high 16 "$up" low 16 "$up" lead 10 1000 deselected 30 20000
done <<'END'
pi4 32 44
pi5 40 50
spidev 32 44
pi4-gpio 40 170
pi5-gpio 50 1140
libgpiod 1600 2400
END
done_testing
