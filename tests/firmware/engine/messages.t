#!/bin/sh
# One engine, message by message.
exec "${BUILD:-build}/asan/tests/engine_messages"
