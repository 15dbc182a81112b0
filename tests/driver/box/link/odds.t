#!/bin/sh
# How often damage passes the link's checks.
exec "${BUILD:-build}/tests/check_odds"
