#!/bin/sh
# The engine and the client, in chosen situations.
exec "${BUILD:-build}/asan/tests/engine_cases"
