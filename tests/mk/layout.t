#!/bin/bash
# The check of the tree's layout, on a small tree that breaks each rule.
. tests/tap.sh

layout=(python3 "$PWD/mk/checks/layout.py")
install -D -t "$scratch/docs" docs/architecture.md
cd "$scratch" || exit
mkdir -p cli driver/shm firmware/emulator firmware/rp2040 stray
touch driver/shm/{shm.h,run.c} cli/own.h firmware/rp2040/board.ts stray/lost.c
echo '#include "own.h"' >cli/run.c
echo '#include "driver/shm/shm.h"' >cli/nosy.c
echo "import { x } from '../rp2040/board.js';" >firmware/emulator/nosy.ts

check "a file may include its folder's own" "${layout[@]}" cli/run.c
expect "but not another's" 1 'cli/ may not include driver/shm/shm.h' "${layout[@]}" cli/nosy.c
expect "nor import it" 1 'may not include firmware/rp2040/board.ts' \
    "${layout[@]}" firmware/emulator/nosy.ts
expect "two files may not share a name" 1 'share a name' "${layout[@]}" cli/run.c driver/shm/run.c
expect "a folder must be in the table" 1 'not in the table' "${layout[@]}" stray/lost.c
done_testing
