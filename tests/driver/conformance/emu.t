#!/bin/sh
# limit: 900
# The firmware in the emulator, with four link cables.
exec tests/driver/conformance/run --limit 600 --box emu --nodes 4 --thin 2
