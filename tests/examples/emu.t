#!/bin/sh
# suite: emu
# limit: 600
# The examples on the emulated box.
MODELS_BOX=emu exec tests/examples/examples.t
