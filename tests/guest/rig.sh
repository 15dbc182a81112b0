# shellcheck shell=bash
# Sourced first by a test, which then runs again inside the guest. See tests/guest/run.
#
# There, `rig` commands the emulator:
#   rig layout llu        makes new boxes: a letter for each node, l for a link cable and u for USB
#   rig usb box0          plugs a box that has no USB node into the guest
#   rig unplug node1      or any other fault of docs/emulator.md
#   rig blank box0        makes it a new Pico, in its bootloader
#   rig delay 5           makes edges and USB answers come that many milliseconds late
#   rig get NAME, rig report, rig clear     read or zero the figures

[[ ${PAPERS_GUEST-} ]] || exec tests/guest/run "$0" "$@"

# shellcheck source=tests/tap.sh
. tests/tap.sh

# A test names each rank's box here.
boxes=()
pids=()

# As in tap.sh, but a guest on a loaded host needs longer, and has one slow core to spare.
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# gpio_box NODE, spi_box NODE: the box's name for that node's link cable.
gpio_box() { echo "gpio:chip=node$1,mosi=10,sclk=11,cs=8,miso=9,attn=24,release=25"; }
spi_box() { echo "spi:/dev/spidev$1.0,chip=node$1,attn=24,release=25"; }

# serial BOX: the serial number of that box, counted depth first from 0.
serial() { printf 'E%015X\n' "$1"; }

# A box is ready once the kernel has made its last device.
boxes_on_usb() {
    local devices=(/dev/hidraw*)
    [[ -e ${devices[0]} ]] || devices=()
    ((${#devices[@]} == $1))
}

# layout LAYOUT: new boxes and cables, as in PAPERS_EMU_LAYOUT.
layout() {
    local on_usb=${1//[^u]/}
    if ! boxes_on_usb 0; then rig layout l && eventually boxes_on_usb 0; fi
    rig layout "$1" && eventually boxes_on_usb ${#on_usb}
}

# load_chips PARAMETER...: makes the GPIO chips again, with these parameters of the module rig.
load_chips() { eventually rmmod rig 2>/dev/null && insmod "$BUILD/guest/rig.ko" "$@"; }

# "${as_user[@]}" COMMAND...: runs it with no privilege and no group.
# shellcheck disable=SC2034 # the tests use it
as_user=(setpriv --reuid=1000 --regid=1000 --clear-groups)

# use_libgpiod MAJOR: from now on, the programs that are linked with that version.
use_libgpiod() {
    programs=$BUILD/guest/gpiod$1
    # shellcheck disable=SC2034 # the tests use it
    node=$programs/tests/kernel_node
    PATH=$programs/bin:$PATH
}
use_libgpiod 2

# start_rank RANK PROGRAM...: starts it on its box of $boxes, as if on a host of its own.
start_rank() {
    local rank=$1
    shift
    PAPERS_BOX=${boxes[rank]} PAPERS_RANK=$rank PAPERS_SIZE=${#boxes[@]} "$@" \
        >"$scratch/output$rank" 2>&1 &
    pids[rank]=$!
}

# broker_of RANK: the broker that this rank started, told by the environment that it inherited.
broker_of() {
    local name
    for name in /proc/[0-9]*/comm; do
        [[ $(<"$name") == papers-broker ]] 2>/dev/null || continue
        if grep -qzx "PAPERS_RANK=$1" "${name%comm}environ"; then echo "${name//[^0-9]/}"; fi
    done
}

# start_job PROGRAM...: starts a rank for each of $boxes.
start_job() {
    local rank
    for rank in "${!boxes[@]}"; do start_rank "$rank" "$@"; done
}

# finish_ranks RANK...: waits for them, and sets $output and $status (the last failure's).
finish_ranks() {
    local rank
    status=0 output=''
    for rank in "$@"; do
        wait "${pids[rank]}" 2>/dev/null || status=$?
        output+=$(<"$scratch/output$rank")$'\n'
    done
}

finish_job() { finish_ranks "${!boxes[@]}"; }

# job_succeeds PROGRAM...
job_succeeds() {
    start_job "$@"
    finish_job
    ((status == 0))
}

# conformance OPTION...: the suite on $boxes, as a part of this test. Even ranks use libgpiod 1 and
# odd ones libgpiod 2. failures.sh times deaths, by the box's clock.
conformance() {
    local line
    while IFS= read -r line; do
        [[ $line == 1..* ]] && return
        check "${line#* - }" test "${line%% *}" = ok
    done < <(BOXES=${boxes[*]} tests/driver/conformance/run --box "${boxes[0]%%:*}" --nodes ${#boxes[@]} \
        --death-seconds 30 --limit 1400 --program 'tests/guest/cabled tests/conformance' "$@")
    check "the conformance suite runs to its end" false
}
