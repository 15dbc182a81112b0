#!/bin/bash
# suite: scale
# limit: 600
# The model of a tree, against emulated trees that did not calibrate it. Both are exact.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=bench/scale/common.sh
. bench/scale/common.sh

TOLERANCE_PERCENT=15
names=(barrier sum 'Fetch&Add')

is_close() {
    (($1 > 0 && $2 > 0 && 100 * ($1 > $2 ? $1 - $2 : $2 - $1) <= TOLERANCE_PERCENT * $2))
}

check "three small trees give the costs" calibrate
for layout in '(ll)(ll)' '(lll)(lll)(lll)(lll)' '((l))' '((ll)(ll))' '((lll)ll)(lll)' \
    '((lll)(lll))' '((lll)(lll)(lll))'; do
    read -ra modelled < <(predict "$layout" | cut -d' ' -f4-6)
    read -ra emulated < <(emulate "$layout")
    for i in "${!names[@]}"; do
        figures="$layout ${names[i]}: modelled ${modelled[i]-} ns, emulated ${emulated[i]-}"
        check "$figures" is_close "${modelled[i]:-0}" "${emulated[i]:-0}"
    done
done

done_testing
