#!/bin/bash
# papers setup, on a made-up Pi. overlay.t applies its overlay to real device trees.
. tests/tap.sh
. tests/cli/bringup/common.sh
. tests/cli/bringup/pi_root.sh

pi4() { new_pi bcm2711 gpio spi0 spi; }
pi5() { new_pi bcm2712 gpio spi0 rp1_gpio rp1_spi0; }
remember() { rm -rf "$scratch/before" && cp -a "$root" "$scratch/before"; }
# The group tools leave their own backups and lock.
is_unchanged() { diff -r -x '*-' -x .pwd.lock "$scratch/before" "$root"; }
quietly() { run papers setup --yes "$@" && ((status == 0)); }
refuses() { remember && run papers setup --yes "${@:2}" && ended_with 1 "$1" && is_unchanged; }
has() { grep -Eq -- "$2" "$root/$1"; }
# leaves TEXT OPTION...: whether a run leaves that in config.txt.
leaves() { quietly "${@:2}" && cmp "$boot/config.txt" <(printf %b "$1"); }
block='\n# papers setup: begin\n[all]\ndtoverlay=papers-spi\ncore_freq_fixed=1\n# papers setup: end\n'

pi4
remember
expect 'a dry run lists the changes' 0 'add ada to the group gpio' papers setup --dry-run
check 'with every file' says papers-spi.dtbo config.txt modprobe.d modules-load.d rules.d
expect 'no answer is a no' 1 'nothing was changed; --yes' papers setup </dev/null
expect 'so is a bare return' 1 'nothing was changed' papers setup <<<''
check 'and none of them changes anything' is_unchanged
expect 'the doctor misses it' 1 'setup. has not been run' papers doctor --box spi:chip=none
expect 'a yes goes ahead' 0 'Done. Reboot' papers setup <<<$' Yes\r'
check 'the user is in the group' has etc/group '^gpio:x:[0-9]+:ada$'
check 'which gets the device' has etc/udev/rules.d/99-zz-papers-spi.rules \
    '^SUBSYSTEM=="uio", ATTR\{name\}=="papers-spi", GROUP="gpio", MODE="0660"$'
check 'a Pi 4 keeps its PCIe power saving' test ! -e "$root/etc/tmpfiles.d/papers-spi.conf"
expect 'a second run has nothing to do' 0 'set up already' papers setup
expect 'the doctor asks for a reboot' 1 'cure: reboot' papers doctor --box spi:chip=none
mkdir -p "$root/sys/class/uio/uio1" && echo papers-spi >"$root/sys/class/uio/uio1/name"
expect 'and then is content' 1 'ok .*setup. has been run, and is in effect' papers doctor --box spi:chip=none
rm -r "$root/sys" "$root/etc/modprobe.d/papers-spi.conf"
expect 'it names a part that has gone' 1 'yet to write .*modprobe.d' papers doctor --box spi:chip=none
quietly --user bo
check 'another user can be added' has etc/group '^gpio:.*:ada,bo$'
quietly --undo
check 'undoing restores everything' is_unchanged
expect 'once' 0 'nothing to undo' papers setup --undo

pi4
echo gpio:x:997:ada >>"$root/etc/group"
remember
quietly && quietly --user bo && quietly --undo
check 'a group and a member that were there stay' is_unchanged
pi4
quietly && sed -i 's/^gpio.*/&,bo/' "$root/etc/group" && quietly --undo
check 'as does a group that another has joined since' has etc/group '^gpio:.*:bo$'
pi4
SUDO_USER=root expect 'root alone is told to name a user' 0 'name one with --user' \
    papers setup --dry-run

pi5
remember
quietly
check 'a Pi 5 loses its PCIe power saving' has etc/tmpfiles.d/papers-spi.conf '^w .*/policy .* performance$'
check 'and keeps its core clock' eval '! has boot/firmware/config.txt core_freq'
quietly --undo
check 'until that is undone' is_unchanged

BOOT=/boot pi4
check 'an older system boots from /boot' eval 'quietly && has boot/config.txt ^dtoverlay=papers-spi$'
pi4
echo 'This file has moved' >"$root/boot/config.txt"
check "a newer one's signpost there is left alone" eval 'quietly && ! has boot/config.txt papers'

pi4
echo gpio:x:997:ada >>"$root/etc/group"
for text in '' 'a=1' 'a=1\n' 'a=1\n\n' 'a=1\r\nb=2' 'a=1\r\n' '\xef\xbb\xbfa=1\n' '[pi3]\na=1\n' \
    '# caf\xe9\ncore_freq_fixed=1\ndtparam=spi=on\n[none]'; do
    printf %b "$text" >"$boot/config.txt"
    added=$block
    [[ $text != *'\r'* ]] || added=${block//'\n'/'\r\n'}
    check "\"$text\" gains only the block" leaves "$text$added"
    check 'and comes back byte for byte' leaves "$text" --undo
done

# undoes BEFORE AFTER: what becomes of a config.txt that was edited after setup.
undoes() { printf %b "$1" >"$boot/config.txt" && leaves "$2" --undo; }
check 'later lines stay' undoes "a=1\n${block}b=2\n" 'a=1\nb=2\n'
check 'on a line of their own' undoes "a=1${block}b=2" 'a=1\nb=2'
check 'and out of an earlier filter' undoes "[pi3]\na=1\n${block}b=2\n" '[pi3]\na=1\n[all]\nb=2\n'
check 'as do lines inside the block' undoes "a=1\n${block/dtoverlay/b=2\\ndtoverlay}" 'a=1\nb=2\n'
check "and a later line like setup's own" undoes "${block}core_freq_fixed=1\n" 'core_freq_fixed=1\n'
printf %b "a=1\n${block}[pi3]\nb=2\n" >"$boot/config.txt"
check 'a block in the middle stays there' leaves "a=1\n${block}[pi3]\nb=2\n"

pi4
check 'an unknown user is refused' refuses 'no user "eve"' --user eve
printf '# papers setup: begin\na=1\n' >"$boot/config.txt"
check 'half a block' refuses 'config.txt needs one line'
printf '\xff\xfea\0=\x001\0' >"$boot/config.txt"
check 'UTF-16' refuses 'not plain text'
echo 'os_prefix=other/' >"$boot/config.txt"
check 'overlays that may be elsewhere' refuses 'sets os_prefix'
pi4 && rm -r "$boot/overlays"
check 'a boot partition that is not mounted' refuses 'mount the boot partition'
pi4 && rmdir "$root/etc/modprobe.d"
check 'a file that cannot be written' refuses 'cannot write .*modprobe.d.*nothing was changed'
pi4 && : >"$root/lib/modules/6.12/modules.dep"
check 'a kernel without the module' refuses 'no module uio_pdrv_genirq'
pi4 && mkdir -p "$root"/sys/bus/spi/devices/spi0.{0,1}
echo spi:spidev | tee "$root"/sys/bus/spi/devices/spi0.{0,1}/modalias >/dev/null
expect 'spidev may go' 0 'This would' papers setup --dry-run
echo spi:mcp2515 >"$root/sys/bus/spi/devices/spi0.1/modalias"
check 'but no other device on SPI0' refuses 'SPI0 has a device .*spi0.1'
new_pi bcm2836 gpio spi0
check 'nor will another board do' refuses 'not a Raspberry Pi 3, 4 or 5'
expect 'undoing takes no user' 2 'takes no --user' papers setup --undo --user ada
done_testing
