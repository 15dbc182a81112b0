#!/bin/sh
# Ranks that poll cannot keep the broker from sending heartbeats.
exec "${BUILD:-build}/tests/lock_priority"
