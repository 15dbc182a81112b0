#!/bin/bash
# The firmware's USB turnaround, in emulated time: one node, so that it waits for nobody.
set -euo pipefail

papers=${BUILD:-build}/bin/papers
report=$(mktemp)
trap 'rm -f "$report"' EXIT
export PAPERS_EMU_REPORT=$report PAPERS_EMU_PACE=100

turnaround_us() { awk -F= '$1 == "box0.usb_turnaround_ns.median" { print $2 / 1000 }' "$report"; }

printf '%-8s %-9s %5s %14s %12s\n' box op bytes turnaround_us operation_us
for box in emu:usb emu:hid; do
    for call in barrier:0 fetchadd:8 reduce:8 reduce:48; do
        op=${call%:*} bytes=${call#*:}
        whole=$("$papers" bench --box $box -n 1 --bytes $((bytes ? bytes : 8)) --ops "$op" 2>/dev/null |
            awk 'END { print $4 }')
        printf '%-8s %-9s %5d %14.1f %12.1f\n' $box "$op" "$bytes" "$(turnaround_us)" "$whole"
    done
done

echo 'The worst of 200 mixed calls:'
env -u PAPERS_EMU_REPORT "${BUILD:-build}/tests/emu_usb" | sed -n 's/^.* - \(.* ns.*\)/  \1/p'
