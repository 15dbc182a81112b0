#!/bin/bash
# suite: costs
# The cost files say what the emulator says, and the worked example follows from them.
. tests/tap.sh
shipped=cli/advise/costs

# agree FILE FILE: they have the same rows, and times within a twentieth.
agree() {
    output=$(paste -d, "$1" "$2" | awk -F, '{ apart = $4 - $12 }
        NF != 16 || $1 $2 $3 != $9 $10 $11 || apart ^ 2 > ($4 / 20 + 0.15) ^ 2 { print }
        END { if (NR < 2) print "no rows" }')
    [[ -z $output ]]
}

expect "the emulator times each kind of node" 0 '' bench/costs/run "$scratch"
check "each has a file, and no other has" test "$(cd "$scratch" && echo *.csv)" = "$(cd $shipped && echo *.csv)"
for file in "$scratch"/*.csv; do
    check "${file##*/} is up to date (else: make costs)" agree "$file" "$shipped/${file##*/}"
done
check "so is the worked example" cmp docs/conjugate-gradients.md <(bench/costs/cg-page "$BUILD/examples/cg-mpich")
done_testing
