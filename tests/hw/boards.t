#!/bin/bash
# suite: hw
# KiCad's own checks pass on both boards, with warnings as faults, and the outputs are whole.
# shellcheck source=tests/tap.sh
. tests/tap.sh

# kicad_check REPORT ARGUMENT...
kicad_check() {
    local report=$1 status=0
    shift
    mk/setup/kicad kicad-cli "$@" --severity-all --exit-code-violations --output "$report" ||
        status=$?
    cat "$report"
    return $status
}

erc() { kicad_check "$2" sch erc "$1.kicad_sch"; }
drc() { kicad_check "$2" pcb drc --schematic-parity "$1.kicad_pcb"; }

archive_is_whole() {
    local file
    for file in F_Cu.gtl B_Cu.gbl F_Mask.gts B_Mask.gbs F_Silkscreen.gto Edge_Cuts.gm1; do
        unzip -p "$BUILD/hw/$1-gerbers.zip" "$1-$file" | grep 'D0[13]\*$' >/dev/null || return
    done
    unzip -p "$BUILD/hw/$1-gerbers.zip" "$1-PTH.drl" | grep '^X' >/dev/null
}

for board in box adapter; do
    expect "$board passes ERC" 0 'ERC messages: 0 ' erc "hw/$board/$board" "$BUILD/hw/$board-erc.txt"
    expect "$board passes DRC" 0 'Found 0 unconnected' drc "hw/$board/$board" "$BUILD/hw/$board-drc.txt"
    check "$board was compared with its schematic" matches "$output" 'Found 0 schematic parity'
    check "$board has every layer in its archive" archive_is_whole "$board"
    check "$board has its schematic as a PDF" grep -qa '^%PDF' "$BUILD/hw/$board-schematic.pdf"
done

cp -r hw/adapter hw/library "$scratch"
broken=$scratch/adapter/adapter
sed -i '0,/(label "SCLK"/s//(label "STRAY"/' "$broken.kicad_sch"
expect "ERC finds a stray label" 5 STRAY erc "$broken" "$scratch/report"
perl -0pi -e 's/\n\t\(segment\n.*?\n\t\)//gs' "$broken.kicad_pcb"
expect "DRC finds missing tracks" 5 '^\[unconnected_items\]' drc "$broken" "$scratch/report"
check "DRC finds a board that differs from its schematic" matches "$output" '^\[net_conflict\]'

done_testing
