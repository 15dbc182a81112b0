#!/bin/sh
exec tests/driver/conformance/run --program "${BUILD:-build}/asan/tests/conformance" --nodes 3 --scale 6 \
    --seed 2
