#!/bin/bash
# suite: kernel
# limit: 1500
# The conformance suite over USB: one node on libusb, the other on hidapi.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

layout uu
boxes=("usb:$(serial 1)" "hid:$(serial 0)")
# The cases that take minutes here are left to the emulator's own USB.
conformance --thin 12 --skip programs,threads,group-limit,cell-limit,signal-window "$@"
done_testing
