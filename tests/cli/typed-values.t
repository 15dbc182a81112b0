#!/bin/sh
# Values as people type them.
exec "${BUILD:-build}/tests/typed_values"
