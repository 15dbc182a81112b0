#!/bin/bash
# suite: costs
# The cost files say what the emulator says, and the worked example follows from them.
. tests/tap.sh
shipped=cli/advise/costs

# agree FILE FILE: they have the same rows, and all times but one agree within a tenth. Over USB a call
# may wait for a frame, and libgpiod's time depends on the bits, so there a third of them must.
agree() {
    local share=0.9
    [[ $1 != */@(usb|hid|libgpiod).csv ]] || share=0.33
    output=$(paste -d, "$1" "$2" | awk -F, -v share=$share 'NR > 1 { apart = $4 - $12
            if (NF != 16 || $1 $2 $3 != $9 $10 $11) print
            else if (apart ^ 2 > ($4 / 10 + 1.2) ^ 2) far = far $0 "\n"
            else near++ }
        END { if (NR < 2 || near < share * (NR - 1)) print "too few agree:\n" far }')
    [[ -z $output ]]
}

expect "the emulator times each kind of node" 0 '' bench/costs/run "$scratch"
check "each has a file, and no other has" test "$(cd "$scratch" && echo *.csv)" = "$(cd $shipped && echo *.csv)"
for file in "$scratch"/*.csv; do
    check "${file##*/} is up to date (else: make costs)" agree "$file" "$shipped/${file##*/}"
done
check "so is the worked example" cmp docs/conjugate-gradients.md <(bench/costs/cg-page "$BUILD/examples/cg-mpich")
done_testing
