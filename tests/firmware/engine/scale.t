#!/bin/sh
# A tree of engines with thousands of nodes.
exec "${BUILD:-build}/tests/engine_scale"
