#!/bin/sh
# suite: emu
# limit: 600
# Some cases of each model. All of them take about four minutes on emu.
cases='shared-(atomic|order|costs|lock)|crcw-rules|messages-(pairs|chains|dead)'
cases="$cases|loop-covers|lock-order|queue-delivers|stack|abort|gang-turns"
MODELS_BOX=emu MODELS_CASES=$cases exec tests/libpapers/models/models.t
