#!/bin/bash
# suite: kernel
# limit: 1500
# One job of two ranks on a shared spidev cable, one on libusb and one on hidapi.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

layout luu
boxes=("$(spi_box 0)" "$(spi_box 0)" "usb:$(serial 1)" "hid:$(serial 0)")
# The cases that take minutes here are left to the jobs of two nodes.
conformance --cases queries,barriers,float-bits,cells,signal-order,leave-job,death
done_testing
