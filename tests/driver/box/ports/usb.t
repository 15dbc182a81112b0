#!/bin/bash
# suite: kernel
# limit: 900
# The usb and hid drivers: choosing a box, being refused it, and losing it.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh
# shellcheck source=tests/driver/box/ports/failures.sh
. tests/driver/box/ports/failures.sh

alone() { PAPERS_SIZE=1 papers barrier --box "$@"; }
alone_in_group() {
    PAPERS_SIZE=1 setpriv --reuid=1000 --regid="$1" --clear-groups papers barrier --box "$2"
}
plugdev_has_access() { [[ $(stat -c '%G %a' /dev/hidraw0) == 'plugdev 660' ]]; }

expect "no box" 1 'no box is on USB' alone usb

mkdir -p /run/udev/rules.d
cp "$BUILD/guest/60-papers.rules" /run/udev/rules.d
layout u
for driver in usb hid; do
    check "$driver: the only box needs no serial number" alone $driver
    expect "$driver: a denied permission has its cure" 1 'Permission denied; .*60-papers.rules' \
        alone_in_group plugdev $driver
done

OTHER_VERSION=usb PAPERS_SIZE=1 expect "a box of another version is refused, with the cure" 1 \
    'speaks USB protocol 2, and this library 99: .papers flash' \
    "$BUILD/tests/papers-other-version" barrier --box usb

# Only our rule is read, so nothing else can have granted the access.
unshare --mount sh -c 'mount -t tmpfs none /usr/lib/udev/rules.d 2>/dev/null ||
    mount -t tmpfs none /lib/udev/rules.d; exec /lib/systemd/systemd-udevd' 2>/dev/null &
udevd=$!
eventually test -S /run/udev/control
layout u
eventually plugdev_has_access
for driver in usb hid; do
    check "$driver: the udev rule lets plugdev in" alone_in_group plugdev $driver
    expect "$driver: and nobody else" 1 'Permission denied' alone_in_group 1000 $driver
done
kill $udevd && wait $udevd

layout uu
expect "two boxes need a serial number" 1 "they are .*$(serial 1)" alone usb
expect "an unknown one gets the list" 1 "no box on USB has .*\"F\"; there is .*$(serial 0)" alone hid:F

for driver in usb hid; do
    # A box's own USB node is numbered after those below it.
    boxes=("$driver:$(serial 1)" "$driver:$(serial 0 | tr E e)")
    check_deaths $driver
    check_unplugging $driver boxes_on_usb 2
done
check_patience hid

rig delay 5
boxes=("usb:$(serial 1)" "hid:$(serial 0)")
check "a box whose answers come late" job_succeeds "$node" sums=4 barriers=4
done_testing
