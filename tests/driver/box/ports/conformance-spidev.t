#!/bin/bash
# suite: kernel
# limit: 1500
# The conformance suite over link cables: both nodes on spidev, one with libgpiod 1 and one with 2.
# A system call for each edge would take the guest minutes, so gpio.t has that port's own jobs.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

layout ll
boxes=("$(spi_box 0)" "$(spi_box 1)")
conformance --thin 6 "$@"
done_testing
