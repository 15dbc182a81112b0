# shellcheck shell=bash
# Asks the emulator, and the model of a tree, for the same figures.
# shellcheck source=bench/link/emulate.sh
. bench/link/emulate.sh

rows=(barrier mix fetchadd)

emulate_layout() {
    local nodes=${1//[()]/}
    PAPERS_EMU_LAYOUT=$1 emulate ${#nodes} "${rows[@]}"
}

calibrate() {
    local layout figures
    for layout in l llll '(l)' '(lll)'; do
        figures=$(emulate_layout "$layout") || return
        calibration+="$layout $figures"$'\n'
    done
}

# predict NODES|LAYOUT: prints the levels, and a time for each row.
predict() {
    printf %s "$calibration" | awk -v tree="$1" -f bench/scale/tree_model.awk
}
