#!/bin/sh
# The emulated chip, cables and faults, and the image's board support: firmware/emulator/test.
build=${BUILD:-build}
copy=$(arm-none-eabi-nm "$build/firmware/papers.elf" | sed -n 's/ T __wrap_memcpy$//p')
exec node --test-reporter=tap "$build/tests/emulator.mjs" "$build/firmware/papers.uf2" "0x$copy"
