#!/bin/sh
# The music's clocks, against modelled cards and crystals.
exec "${BUILD:-build}/tests/clocks"
