#!/bin/bash
# suite: scale
# limit: 600
# The model of a tree, against emulated trees that did not calibrate it.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=bench/scale/trees.sh
. bench/scale/trees.sh

within_15_percent() {
    awk -v a="$1" -v b="$2" 'BEGIN { exit !(b > 0 && a >= 0.85 * b && a <= 1.15 * b) }'
}

check "four small trees give the costs" calibrate
for layout in '(ll)(ll)' '(lll)(lll)(lll)(lll)' '(((ll)))' '((lll)ll)(lll)' '((lll)(lll)(lll))'; do
    read -ra modelled < <(predict "$layout" | cut -d' ' -f2-)
    read -ra emulated < <(emulate_layout "$layout")
    for i in "${!rows[@]}"; do
        check "$layout ${rows[i]}: modelled ${modelled[i]-} us, emulated ${emulated[i]-}" \
            within_15_percent "${modelled[i]:-0}" "${emulated[i]:-0}"
    done
done
check "12 nodes fill two levels" test "$(predict 12)" = "$(predict '(lll)(lll)(lll)(lll)')"

done_testing
