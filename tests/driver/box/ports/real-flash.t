#!/bin/bash
# suite: kernel
# limit: 600
# papers flash, through the real picotool and the kernel's storage driver, on a model of the boot ROM.
. tests/guest/rig.sh

image=$BUILD/firmware/papers.uf2
release=$(papers --version | awk '{ print $2; exit }')
drive=$scratch/RPI-RP2
mkdir "$drive"

# Another build of the firmware, told by its release.
other=${release//[0-9]/9}
LC_ALL=C sed "s/${release//./\\.}/$other/g" "$image" >"$scratch/other.uf2"

with_picotool() { PATH=$BUILD/guest/picotool:$PATH "$@"; }
has_drive() { compgen -G '/dev/sd?1' >/dev/null; }
mount_drive() { eventually has_drive && mount -t vfat /dev/sd?1 "$drive"; }
in_bootloader() { grep -qsx 2e8a /sys/bus/usb/devices/*/idVendor; }

layout uu
expect 'with two boxes it asks which' 1 '2 boxes are plugged in' papers flash "$image"
mount_drive &
expect 'it updates the named one through the drive' 0 "^usb:$(serial 0) runs firmware $other" \
    papers flash --box "usb:$(serial 0)" "$scratch/other.uf2"
check 'and leaves the other alone' test "$(rig get box1.bootloader_entries)" = 0

# The drive that has gone is still mounted, and its files are still in the kernel's cache.
run with_picotool papers flash --box "hid:$(serial 0)" "$image"
check 'picotool puts the first image back, over HID' ended_with 0 "^hid:$(serial 0) runs firmware $release"
check 'and verifies it' matches "$output" 'picotool has written and verified'
umount "$drive"

layout u
expect 'with neither it says what to do' 1 'did not appear.*replug the box' papers flash --timeout 1 "$image"
eventually in_bootloader
expect 'papers list shows the Pico that waits' 0 'in its bootloader' papers list
expect "picotool's want of permission is passed on" 1 'check your permissions' \
    with_picotool "${as_user[@]}" papers flash --timeout 1 "$image"
mount_drive
expect 'one in its bootloader is flashed as it is' 0 "runs firmware $other" \
    papers flash --drive "$drive" "$scratch/other.uf2"
umount "$drive"

rig blank box0
eventually in_bootloader
expect 'so is a new Pico' 0 "runs firmware $release" with_picotool papers flash "$image"
rig off box0
eventually boxes_on_usb 0
expect 'a Pico that is not there is asked for' 1 'BOOTSEL' papers flash "$image"
done_testing
