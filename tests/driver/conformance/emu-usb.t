#!/bin/sh
# suite: emu
# limit: 1200
# A Pico for each node, over the bulk interface.
exec tests/driver/conformance/run --limit 900 --box emu:usb --nodes 2 --thin 4
