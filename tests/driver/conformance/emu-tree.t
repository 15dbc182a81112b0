#!/bin/sh
# suite: emu
# limit: 1200
# Two nodes on a child box, and one on the root. Two chips are slow, so the two longest cases are
# thinned; arguments, such as --thin 1, override that.
export PAPERS_EMU_LAYOUT='(ll)l'
exec tests/driver/conformance/run --limit 900 --box emu --nodes 3 --thin 8 "$@"
