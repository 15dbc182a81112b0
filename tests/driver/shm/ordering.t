#!/bin/sh
# A race ends the run at once. The sanitizer cannot start under some kernels' random layouts.
export TSAN_OPTIONS=halt_on_error=1
program=${BUILD:-build}/tsan/tests/ordering
setarch -R true 2>/dev/null && exec setarch -R "$program"
exec "$program"
