#!/bin/sh
# The music's clocks, against modelled cards.
exec "${BUILD:-build}/tests/clocks"
