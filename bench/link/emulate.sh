# shellcheck shell=bash
# Times calls in the emulator, with default settings but for those given.

BUILD=${BUILD:-build}
unset "${!PAPERS_EMU_@}" PAPERS_BARRIER PAPERS_PACE

# emulate NODES ROW...: prints the microseconds of a call for each row of link_speed.c.
emulate() {
    "$BUILD/bin/papers" run --box emu -n "$1" "$BUILD/bench/link_speed" "${@:2}"
}
