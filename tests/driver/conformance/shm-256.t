#!/bin/sh
# The largest job that the virtual box takes, on the cases where size matters.
exec tests/driver/conformance/run --nodes 256 --death-seconds 10 \
    --cases queries,scalars,extremes,programs,groups,signal-order,timeouts,death
