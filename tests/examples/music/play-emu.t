#!/bin/sh
# suite: emu
# The whole performance of play.sh, on the emulated box.
exec tests/examples/music/play.t emu
