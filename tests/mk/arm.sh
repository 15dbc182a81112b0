# shellcheck shell=bash
# The host's tests on a cross-build. The launcher is the native one, since a kernel without
# binfmt_misc cannot start an ARM program by itself.
# shellcheck source=tests/tap.sh
. tests/tap.sh

# test_arm DEBIAN-ARCHITECTURE TRIPLET QEMU
test_arm() {
    local built=$BUILD/$1 program
    local qemu=("$3" -L "/usr/$2" -E "LD_LIBRARY_PATH=/usr/$2/lib:$built/sysroot")

    for program in link_cases engine_{cases,programs,messages} midi_files clocks; do
        subtest "$1: $program" "${qemu[@]}" "$built/tests/$program"
    done
    subtest "$1: the conformance suite on the virtual box" \
        tests/driver/conformance/run --nodes 3 --death-seconds 10 \
        --program "${qemu[*]} $built/tests/conformance"
    expect "$1: afapi.h" 0 finished papers run -n 3 "${qemu[@]}" "$built/tests/afapi_node" functions

    expect "$1: results are read" 0 '^barrier,0,2,' \
        "${qemu[@]}" "$built/bin/papers" bench --from tests/compat/results.csv --csv
    expect "$1: so is a trace" 0 'calls by 2 ranks' \
        "${qemu[@]}" "$built/bin/papers" trace tests/compat/trace.json

    # Each driver gets as far as looking for hardware that is not there.
    expect "$1: gpio is built in" 1 'no GPIO chip|cannot open /dev/gpiochip' \
        env PAPERS_SIZE=1 "${qemu[@]}" "$built/bin/papers" barrier --box gpio:chip=none
    for program in usb hid; do
        expect "$1: $program is built in" 1 'no box (is )?on USB' \
            env PAPERS_SIZE=1 "${qemu[@]}" "$built/bin/papers" barrier --box $program:none
    done

    # The models' script starts its node as one word. Its case shared-cxx is a native program.
    printf '#!/bin/bash\nexec %s "$@"\n' "${qemu[*]@Q} ${built@Q}/tests/models_node" >"$scratch/node"
    chmod +x "$scratch/node"
    subtest "$1: the programming models" env MODELS_NODE="$scratch/node" \
        MODELS_ROUNDS=10 MODELS_CASES='[^x]$' tests/libpapers/models/models.t
    done_testing
}
