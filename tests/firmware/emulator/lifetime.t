#!/bin/bash
# How the emulator starts and ends, its settings, and `papers emu`.
. tests/tap.sh

node=$BUILD/tests/emu_node
export PAPERS_JOB=lifetime-$$

# An installed tree, whose own path tells its emulators from any others.
tree=$scratch/tree
mkdir -p "$tree/bin" "$tree/lib/papers"
cp "$BUILD/lib/papers/papers-broker" "$tree/lib/papers"
cp "$BUILD/bin/papers" "$node" "$tree/bin"
cp -a "$BUILD"/lib/libpapers.so* "$tree/lib"
expect "the emulator is missed by name" 1 'make firmware' "$tree/bin/emu_node"
run env -u MAKEFLAGS make -o install-host BUILD="${BUILD#"$PWD/"}" PREFIX="$tree" NO_INSTALL=1 install-emulator
check "it installs" ended_with 0 ''

emulators() { pgrep -af "^node $tree/.*/emulator.mjs"; }
none_left() { ! emulators >/dev/null && [[ ! -e $socket ]]; }

# waiting_node: starts one in the background, and sets $waiter, $emulator and $socket.
waiting_node() {
    "$tree/bin/emu_node" loses-the-emulator >"$scratch/said" &
    waiter=$!
    eventually grep -qs ready "$scratch/said"
    read -r emulator _ _ socket < <(emulators)
}

waiting_node
check "its socket is private" test -S "$socket" -a "$(stat -c %a "${socket%/*}")" = 700
expect "a command reaches it" 0 '^200000000$' papers emu get box0.clock_hz
expect "a wrong one is refused" 1 "box must be one of box0, not 'box7'" papers emu reset box7
PAPERS_SIZE=2 expect "so is a node of another size" 1 'has 1 nodes, not 2' "$node"
kill -KILL "$waiter"
wait "$waiter" 2>/dev/null
check "it leaves nothing when its last node is killed" eventually none_left
expect "and commands then find none" 1 'no emulator is running' papers emu report

rm "$scratch/said"
waiting_node
kill -KILL "$emulator"
wait "$waiter"
check "a node learns that the emulator was killed" grep -q 'not connected' "$scratch/said"

cat >"$scratch/user.c" <<'END'
#include <papers.h>
int main(void) { papers_t *p; int e = papers_open(&p, 0) || papers_barrier(p); papers_close(p); return e; }
END
"${CC:-cc}" -Iinclude "$scratch/user.c" -o "$scratch/user" -L"$tree/lib" -Wl,-rpath,"$tree/lib" -lpapers
PAPERS_BOX=emu expect "the shared library finds it, and replaces the stale socket" 0 '' "$scratch/user"
check "and it leaves nothing after a job" eventually none_left

unset PAPERS_JOB
PAPERS_BOX=emu PAPERS_EMU_LAYOUT=lu PAPERS_EMU_REPORT=$scratch/report \
    expect "it starts under mpiexec, with link and USB nodes" 0 '' mpiexec.mpich -n 2 "$scratch/user"
expect "the report is complete when the job ends" 0 '^box0.usb_in_transfers=[1-9]' cat "$scratch/report"

export PAPERS_JOB=lifetime-$$
job='papers run --box emu -n 2 papers barrier'
expect "a kept emulator serves one job after another" 0 '^box0.boots=1$' \
    papers emu --keep 2 sh -c "$job && $job && papers emu report"

last_level() {
    PAPERS_EMU_VCD=$scratch/vcd papers emu --keep 1 sh -c "$node dies; papers emu run 1us"
    grep 'w2$' "$scratch/vcd" | tail -n 1
}
expect "a dead node's wires come loose" 0 '^zw2$' last_level
PAPERS_EMU_DEATH=silent expect "or keep their level, if asked" 0 '^1w2$' last_level

PAPERS_EMU_COST=pi6 expect "a wrong cost profile is refused" 1 'pi4, pi5, spidev, pi4-gpio, pi5-gpio, libgpiod, not .pi6' "$node"
PAPERS_EMU_FIRMWARE=Makefile expect "and a file that is no image" 1 'Makefile: not a UF2' "$node"
PAPERS_EMU_VCD=$scratch/no/where expect "and a path that cannot be written" 1 'no/where' "$node"
PAPERS_SIZE=65 expect "and too many nodes" 1 '1 to 64 nodes, not 65' "$node"
expect "a missing Node.js names its package" 1 'install the nodejs package' env PATH=/nowhere "$node"
done_testing
