#!/bin/sh
# suite: emu
# limit: 900
# Two link cables and a USB node on one box.
export PAPERS_EMU_LAYOUT=llu
exec tests/driver/conformance/run --limit 600 --box emu --nodes 3 --thin 4
