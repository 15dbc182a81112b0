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
refused "a wire under both its names" '"data" needs one value' gpio:mosi=1,data=2
refused "no such SPI device" 'no SPI device /dev/spidev99.7: .*papers setup' spi:99.7
refused "however it is written" 'no SPI device /dev/spidev99.7:' 'spi: spidev99.7 , ATTN = 5'
refused "two SPI devices" 'spi has no setting "99.8"; it takes a device' spi:99.7,99.8
refused "a wire that the controller fixes" 'spi has no setting "mosi"' spi:99.7,mosi=4
refused "a device's name that is too long" 'device is too long' "spi:$(printf '%0200d' 0)"
refused "no such box over USB" 'no box (is )?on USB' usb:none
refused "nor over HID" 'no box (is )?on USB' hid:none

for pair in spi:libgpiod-dev gpio:libgpiod-dev usb:libusb-1.0-0-dev hid:libhidapi-dev; do
    expect "a build without ${pair%:*} names its package" 1 "no ${pair%:*} driver: .* ${pair#*:}," \
        "$BUILD/tests/papers-no-hardware" barrier --box "${pair%:*}"
done
done_testing
