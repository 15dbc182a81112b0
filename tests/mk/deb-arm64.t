#!/bin/bash
# suite: deb
# limit: 400
# The cross-built packages' own library and command, under QEMU. The test programs are the arm suite's.
. tests/tap.sh

usr=$scratch/usr lib=$scratch/usr/lib/aarch64-linux-gnu objects=$BUILD/arm64/obj/tests
for package in "$BUILD"/trial/deb-arm64/*.deb; do dpkg-deb -x "$package" "$scratch"; done
libraries=$BUILD/trial/deb-arm64/libraries
qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=/usr/aarch64-linux-gnu/lib:$lib:$libraries")

expect "the library's package names what it needs" 0 'libc6.*libgpiod.*libhidapi.*libusb' \
    dpkg-deb -f "$BUILD"/trial/deb-arm64/libpapers0_*_arm64.deb Depends

link() { aarch64-linux-gnu-gcc -o "$scratch/$1" "${@:2}" -L"$lib" -Wl,-rpath-link,"$libraries" -lpapers -lm; }
link conformance "$objects"/driver/conformance/*.o
link afapi_node "$objects"/libpapers/afapi/*.o
subtest "it passes the conformance suite" tests/driver/conformance/run --nodes 3 --death-seconds 10 \
    --program "${qemu[*]} $scratch/conformance"
expect "and afapi.h's tests" 0 finished papers run -n 3 "${qemu[@]}" "$scratch/afapi_node" functions

expect "the command's nodes meet" 0 '^6$' papers run -n 3 "${qemu[@]}" "$usr/bin/papers" reduce sum 2
expect "it reads a trace, and finds its costs" 0 'with the box' \
    "${qemu[@]}" "$usr/bin/papers" trace --costs pi4 tests/compat/trace.json
expect "the music reads its song" 0 '[0-9]' "${qemu[@]}" "$usr/bin/papers-music" --list
done_testing
