#!/bin/sh
exec "${BUILD:-build}/tests/simulated_readings"
