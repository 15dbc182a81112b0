#!/bin/sh
# The real link, engine and client on a model of the box's ports, under every kind of noise.
exec "${BUILD:-build}/tests/noisy_calls" "${NOISY_CALLS:-100000}"
