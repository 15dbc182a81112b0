#!/bin/bash
# papers flash: its checks of an image, and the firmware's side. tests/driver/box/ports/real-flash.t has the rest.
. tests/tap.sh

export PAPERS_EMU_PACE=100
image=$BUILD/lib/papers/papers.uf2
flash() { papers flash --box emu "$@"; }

# spoilt OFFSET BYTES: a copy of the image with these bytes in it.
spoilt() {
    cp "$image" "$scratch/spoilt.uf2"
    printf '%b' "$2" | dd of="$scratch/spoilt.uf2" bs=1 seek="$1" conv=notrunc status=none
    echo "$scratch/spoilt.uf2"
}

expect 'the shipped image starts, and leaves for its bootloader' 0 'can be replaced' flash
expect 'a missing file is named' 1 'cannot read nothing.uf2' flash nothing.uf2
expect 'an ELF file is refused' 1 'is not a UF2 file' flash "$BUILD/firmware/papers.elf"
expect 'so is a folder' 1 'is not a UF2 file' flash "$scratch"
head -c 5120 "$image" >"$scratch/short.uf2"
expect 'and half an image' 1 'is cut short' flash "$scratch/short.uf2"
expect 'and a damaged block' 1 'is damaged' flash "$(spoilt 1020 x)"
expect 'and blocks out of order' 1 'is damaged' flash "$(spoilt 532 '\x07')"
expect "and another chip's image" 1 'is not for the RP2040' flash "$(spoilt 28 '\x59')"
expect 'and one for RAM' 1 'is not an image of the flash' flash "$(spoilt 15 '\x20')"
truncate -s 1G "$scratch/huge.uf2"
expect 'and one too large, unread' 1 'larger than' flash "$scratch/huge.uf2"
LC_ALL=C sed 's/PAPERS/OTHERS/g; s/RS box/RS toy/g' "$image" >"$scratch/other.uf2"
expect 'other firmware needs --force' 1 'not firmware for a PAPERS box' flash "$scratch/other.uf2"
expect 'a link cable cannot flash' 2 'firmware goes over USB' papers flash --box spi
done_testing
