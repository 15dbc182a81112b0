#!/bin/sh
# Random programs on random trees of engines, against the model.
exec "${BUILD:-build}/asan/tests/engine_programs"
