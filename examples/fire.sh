#!/bin/sh
# Fires a command on every node at once: a camera's shutter, say. Start it on each node, in any
# order and at any time. If a node fails while they wait, the others do not fire; nor does a node
# that finds no job, or whose --tag differs from the others'.
#
#     papers run -n 4 examples/fire.sh date +%T.%N
#     for round in 1 2 3; do examples/fire.sh --tag $round take-photo || break; done

unset tag
if [ "${1-}" = --tag ] && [ $# -ge 2 ]; then
    tag=$2
    shift 2
fi

if [ $# -eq 0 ]; then
    echo "usage: fire.sh [--tag TEXT] COMMAND [ARGUMENT...]" >&2
    exit 2
fi

# Slow preparations belong here, before the barrier.
if ! command -v "$1" >/dev/null; then
    echo "fire.sh: $1: no such command" >&2
    exit 127
fi

papers barrier ${tag+--tag "$tag"} && exec "$@"
