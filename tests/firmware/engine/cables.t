#!/bin/bash
# suite: emu
# limit: 400
# The broker and the local switch, on the emulator. A dead node's wires keep their level here.
set -u
# shellcheck source=tests/firmware/engine/nodes.sh
. tests/firmware/engine/nodes.sh

export PAPERS_EMU_DEATH=silent PAPERS_BOX=emu

# job RANKS-A-CABLE RANKS [FAULT]
job() { PAPERS_EMU_SHARE=$1 run papers run --keep-going -n "$2" "$node" "${@:3}"; }

job 6 12 count
check "six ranks that share a cable arrive as one" matches "$output" '^20 barriers take 20 messages'
check "and all of them end well" ended "$(seq 0 11)" 0

job 1 2 kill
check "the broker reports a killed rank" ended 0 -6 'rank 1 died'
job 2 4 kill
check "on a shared cable, it reports only that one" ended '0 1 2' -6 'rank 3 died'
PAPERS_BOX=emu:usb job 2 4 kill
check "and over USB too" ended '0 1 2' -6 'rank 3 died'

job 1 2 stop
check "a stopped rank is not dead" ended '0 1' 0
job 1 2 'freeze node1 3s'
check "a host that hangs is, once its heartbeat stops" ended 0 -6 'rank 1 died'
check "and is told so when it comes back" ended 1 -13 'heartbeat'
done_testing
