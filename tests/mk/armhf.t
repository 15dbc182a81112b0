#!/bin/bash
# suite: arm
# limit: 600
. tests/mk/arm.sh
test_arm armhf arm-linux-gnueabihf qemu-arm
