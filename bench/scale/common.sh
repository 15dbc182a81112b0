# shellcheck shell=bash
# Asks the emulator, and the model of a tree, for the same figures. The caller provides $scratch.

BUILD=${BUILD:-build}
: "${scratch:?}"

export PAPERS_EMU_COST=pi4 PAPERS_EMU_CABLE_NS=9
read -r write_ns read_ns < <(sed -n \
    "s/^ *$PAPERS_EMU_COST: { write: \([0-9]*\), read: \([0-9]*\) }.*/\1 \2/p" \
    firmware/emulator/src/settings.ts)

run_layout() {
    local nodes=${1//[()]/}
    PAPERS_EMU_LAYOUT=$1 "$BUILD/bin/papers" run --box emu -n ${#nodes} "${@:2}"
}

# Prints the nanoseconds of a barrier, a sum and a Fetch&Add on a layout.
emulate() {
    run_layout "$1" "$BUILD/bench/scale/timed_loop" "${@:2}"
}

# In the last, a slow node keeps the child box waiting until it acknowledges without a result.
# shellcheck disable=SC2016
calibrate() {
    PAPERS_EMU_VCD=$scratch/chain.vcd emulate '(l)' &&
        PAPERS_EMU_VCD=$scratch/fan.vcd emulate '(lll)' in-step &&
        PAPERS_EMU_VCD=$scratch/late.vcd run_layout '(l)l' sh -c \
            '[ "$PAPERS_RANK" = 0 ] || export PAPERS_PACE=3000; exec "$0"' \
            "$BUILD/bench/scale/timed_loop"
} >/dev/null

predict() {
    "$BUILD/bench/scale/predict" "$scratch"/{chain,fan,late}.vcd "$write_ns" "$read_ns" \
        "$PAPERS_EMU_CABLE_NS" "$@"
}
