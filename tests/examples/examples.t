#!/bin/bash
# Runs the examples, on the box that MODELS_BOX names (shm).
. tests/tap.sh

box=${MODELS_BOX:-shm}
examples=$BUILD/examples

on() { timeout 120 papers run --box "$box" -n "$@"; }
prints() { [[ $status == 0 && $output == "$1" ]]; }
counts() { [[ $status == 0 && $(grep -Ec -- "$2" <<<"$output") == "$1" ]]; }

run on 3 "$examples/hello"
check "hello speaks in rank order" prints "$(printf 'hello from node %d of 3\n' 0 1 2)"
expect "hello reports a bad box" 1 "^hello: .*nowhere" env PAPERS_BOX=nowhere "$examples/hello"

run on 3 "$examples/pi"
check "pi is right to ten places" prints "pi is about 3.1415926536"

side=$([[ $box == shm ]] && echo 100 || echo 12)
pixel() { tail -c $((side * side)) "$scratch/many.pgm" | od -An -tu1 -j $(($2 * side + $1)) -N1; }
run on 3 "$examples/mandelbrot" "$scratch/many.pgm" "$side"
check "mandelbrot draws each row once" test "$(awk '{ n += $4 } END { print n }' <<<"$output")" = "$side"
run "$examples/mandelbrot" "$scratch/one.pgm" "$side"
check "three nodes draw the same picture as one" cmp -s "$scratch/one.pgm" "$scratch/many.pgm"
check "the picture is a PGM" test "$(head -n 3 "$scratch/many.pgm" | xargs)" = "P5 $side $side 255"
check "the origin is in the set" test "$(pixel $((side * 205 / 260)) $((side / 2)))" -eq 0
check "a corner escapes in one step" test "$(pixel 0 0)" -eq 240
expect "mandelbrot reports a bad path" 1 "No such file" "$examples/mandelbrot" "$scratch/no/x.pgm" 4
expect "mandelbrot refuses a bad size" 2 "from 1 to 1024" "$examples/mandelbrot" "$scratch/x.pgm" 1025

run on 4 "$examples/simd"
check "simd counts Collatz steps in lock step" \
    counts 4 '^(1 reaches 1 in 0|2 reaches 1 in 1|3 reaches 1 in 7|4 reaches 1 in 2) steps, of 7 rounds$'
check "simd's inner groups hold only enabled nodes" \
    test "$(grep ^round <<<"$output" | xargs)" = \
    "round 1: 1 of 3 enabled nodes are odd round 3: 1 of 1 enabled nodes are odd"

run on 3 "$examples/vliw" 1900 2000 2023 2024
check "vliw takes each of its four ways on every node" \
    counts 12 '1900 is a common century|2000 is a leap century|2023 is a common year|2024 is a leap year'

# Rank 1 comes late, having made a file. Whoever fires too early does not find it.
# shellcheck disable=SC2016 # The nodes' shells expand these.
run on 3 sh -c '[ "$PAPERS_RANK" != 1 ] || { sleep 0.2; echo ready >"$1"; }
    exec examples/fire.sh cat "$1"' sh "$scratch/late node"
check "fire.sh fires on every node, once the last is there" counts 3 '^ready$'
expect "fire.sh refuses an unknown command" 127 "no such command" examples/fire.sh no-such-thing

if [[ $box == shm ]]; then
    run on 2 "$examples/gang" "$examples/hello" "$examples/pi"
    check "gang runs two PAPERS jobs on the same nodes" counts 3 '^hello from node . of 2$|^pi is about 3.14159'
fi

done_testing
