#!/bin/sh
# The wire test names each faulty wire.
exec "${BUILD:-build}/tests/wire_faults"
