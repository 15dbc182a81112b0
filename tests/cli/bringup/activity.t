#!/bin/sh
# The figures of papers monitor.
exec "${BUILD:-build}/tests/sampled_job"
