#!/bin/bash
# suite: kernel
# limit: 900
# papers doctor, list and monitor, through the real libraries.
. tests/guest/rig.sh
. tests/cli/bringup/common.sh

examine() { run "${@:2}" papers doctor --rounds 4 --box "$1"; }
load_chips labels=pinctrl-bcm2711
layout llu

examine gpio
check "a sound cable passes, on a Pi's default lines" ended_with 0 'this host is on port 0'
check 'it says why the fast path is off' says 'note +.*system calls, not /dev/gpiomem'

# The guest's clock is not the box's while lines are driven, so the wire test cannot be trusted here.
# tests/cli/bringup/every-wire.t has it name wires.
rig open node1 miso
examine "$(spi_box 1)"
check "an open wire on spidev is a fault" ended_with 1 FAULT
check "another board's wires go by their device" says 'the (MOSI|MISO|SCLK|CS) pin of /dev/spidev1.0,'
rig mend node1

has_holder() { gpioinfo 2>/dev/null | grep -q gpiomon; }
chip=(gpiochip0)
gpiomon --version | grep -q ' v1\.' || chip=(--chip gpiochip0)
gpiomon "${chip[@]}" 5 11 >/dev/null &
eventually has_holder
examine gpio:mosi=5
check 'each busy line is named, with its holder' finds 'MOSI, on header pin 29 .* is busy' \
    "$(on_pin sclk) is busy: gpiomon holds it"
kill $! && wait $! 2>/dev/null

examine gpio "${as_user[@]}"
check 'a closed chip is a fault' finds 'permission denied on /dev/gpiochip0'
chgrp dialout /dev/gpiochip* && chmod 660 /dev/gpiochip*
examine gpio "${as_user[@]}"
check 'whose cure is its group, if it has one' says 'cure: .*usermod -aG dialout'
for box in usb hid; do
    examine $box "${as_user[@]}"
    check "$box: a closed device is a fault" finds 'permission denied on /dev/(bus/usb|hidraw)'
    examine $box
    check "$box: an open one passes" ended_with 0 ' in 4 round trips'
done

expect 'the list has the box on USB' 0 "^usb:$(serial 0): firmware [0-9.]+, protocol 3; no job" papers list
expect 'and finds this host over the link' 0 'port 0 +this host' papers list --box gpio

job=watched
act wsw 0 gpio
act wsw 1 "$(gpio_box 1)"
act wsw 2 usb
for box in gpio usb hid; do
    check "$box: the monitor sees who holds up a job" eventually shows $box \
        'red +port 0 +rank 0 .*waits for rank 1$' 'orange +port 1 +rank 1 .*stopped or asleep$' \
        'red +USB +rank 2 .*waits for rank 1$'
done
run papers doctor
check 'the doctor leaves a job alone' says 'a job is using its USB port' 'a job is using the lines' 'No fault'
check 'which still waits' shows gpio 'red +port 0 +rank 0 \(here\)' 'red +USB'
expect 'flash refuses it too' 1 'a job is running on usb:' papers flash "$BUILD/firmware/papers.uf2"
end_actors

layout '(u)'
rig unplug box1
has_no_parent() { examine usb && finds 'the jumper makes port 3 an uplink, but no parent'; }
check 'an uplink that leads nowhere is a fault' eventually has_no_parent
done_testing
