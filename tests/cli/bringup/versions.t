#!/bin/bash
# A library and a box of different versions: each layer gives both numbers.
. tests/tap.sh

export PAPERS_JOB=versions-$$ PAPERS_EMU_PACE=100

# other LAYER ARGUMENT...: papers, with that layer at version 99.
other() { OTHER_VERSION=$1 PAPERS_SIZE=1 "$BUILD/tests/papers-other-version" "${@:2}"; }

protocol='speaks protocol version [0-9] and this library version 99: update the older'
expect 'the protocol' 1 "$protocol" other protocol barrier --box emu
expect 'the protocol, over USB' 1 "$protocol" \
    other protocol barrier --box emu:usb
expect 'the broker' 1 'papers-broker comes from another version' \
    other cable barrier --box emu

run other protocol doctor --box emu:usb
check "the doctor names the protocol's" ended_with 1 'version [0-9], and this library 99'
check 'with its cure' matches "$output" 'update the box with .papers flash.'
# papers-broker is the true one, so only the doctor opens a link as version 99.
run other link doctor --box emu:hid
check "and the link's" ended_with 1 'link version [0-9] and this library version 99'
check 'with its cure' matches "$output" 'update the box over USB with .papers flash.'
done_testing
