#!/bin/sh
# suite: emu
# limit: 900
# Two ranks that share a cable, and one that has a cable and a broker to itself.
export PAPERS_EMU_SHARE=2
exec tests/driver/conformance/run --limit 600 --box emu --nodes 3 --thin 4
