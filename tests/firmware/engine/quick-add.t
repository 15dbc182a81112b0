#!/bin/sh
# The box's float addition, against the host's.
exec "${BUILD:-build}/tests/quick_add_cases"
