#!/bin/bash
# suite: arm
# limit: 600
. tests/mk/arm.sh
test_arm arm64 aarch64-linux-gnu qemu-aarch64
