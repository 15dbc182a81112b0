#!/bin/bash
# What the hardware drivers say with no hardware. No test here names a line or a box that exists.
. tests/tap.sh

export PAPERS_SIZE=1
refused() { expect "$1" 1 "$2" papers barrier --box "$3"; }

refused "an unknown setting" 'no setting "speed"; it takes chip' gpio:speed=1
refused "a setting with no value" '"chip" needs one value' gpio:chip
refused "a setting given twice" '"chip" needs one value' gpio:chip=none,chip=none
refused "an empty setting" 'no setting ""' gpio:chip=none,,
refused "registers is yes or no" 'no, yes.*, not "maybe"' gpio:chip=none,registers=maybe
refused "settings that are too long" 'over 511 bytes' "gpio:chip=$(printf '%0600d' 0)"
refused "no such chip" 'no GPIO chip|cannot open /dev/gpiochip' gpio:chip=none
refused "no such box over USB" 'no box (is )?on USB' usb:none
refused "nor over HID" 'no box (is )?on USB' hid:none

for pair in gpio:libgpiod-dev usb:libusb-1.0-0-dev hid:libhidapi-dev; do
    expect "a build without ${pair%:*} names its package" 1 "no ${pair%:*} driver: .* ${pair#*:}," \
        "$BUILD/tests/papers-no-hardware" barrier --box "${pair%:*}"
done
done_testing
