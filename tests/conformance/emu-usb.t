#!/bin/sh
# limit: 1200
# A Pico for each node, over the bulk interface.
exec tests/conformance/run --limit 900 --box emu:usb --nodes 2
