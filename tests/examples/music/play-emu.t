#!/bin/sh
# suite: emu
# The whole performance of play.t, on the emulated box.
exec tests/examples/music/play.t emu
