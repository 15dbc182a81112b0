#!/bin/bash
# suite: kernel
# limit: 900
# Ranks that are stopped or killed between two edges of a frame. A stop on the way into an ioctl is
# the worst: that write still happens, long after the broker has taken the cable.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

# job ARGUMENT...: those of tests/driver/box/broker/rounds_node.c.
job() {
    rm -f "$scratch/board"
    start_job "$BUILD/tests/rounds_node" "$scratch/board" "$@"
    finish_job
}

# all_end RANKS TEXT
all_end() { ((status == 0)) && (($(grep -c "ends with $2" <<<"$output") == $1)); }
survived() { all_end "$1" 0 && matches "$output" "stopped $2 times"; }

layout ll
boxes=("$(gpio_box 0)" "$(gpio_box 1)")
job stop call 1 5 0 3000 sum
check "a rank is stopped in a frame's first byte, for longer than the box waits" survived 2 1

boxes+=("$(gpio_box 1)")
job stop call 5 1 37 0
check "one that shares its cable is stopped five times, and holds up no other" survived 3 5
job kill call 1 41 0 0 sum
check "one that is killed in mid-frame is named, and its host goes on" all_end 2 '-6: .*rank 2 died'
done_testing
