#!/bin/sh
# suite: emu
# limit: 1200
# A node on HID and one on a link cable, on one box. At 2 ms an operation the two longest cases take
# minutes, so they are thinned; arguments, such as --thin 1, override that.
export PAPERS_EMU_PACE=20 PAPERS_EMU_LAYOUT=lu
exec tests/driver/conformance/run --limit 900 --box emu:hid --nodes 2 --thin 16 \
    --skip programs,threads,group-limit,cell-limit,signal-window "$@"
