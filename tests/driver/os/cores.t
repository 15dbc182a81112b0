#!/bin/sh
# The count of cores, under cgroup quotas.
exec "${BUILD:-build}/tests/count_cores"
