#!/bin/bash
# suite: kernel
# limit: 1500
# The conformance suite over link cables: one node on libgpiod 1, the other on spidev and libgpiod 2.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

layout ll
boxes=("$(gpio_box 0)" "$(spi_box 1)")
conformance --thin 3 "$@"
done_testing
