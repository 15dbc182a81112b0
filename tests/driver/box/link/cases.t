#!/bin/sh
# The link in chosen situations, on a model of the box's ports.
exec "${BUILD:-build}/tests/link_cases"
