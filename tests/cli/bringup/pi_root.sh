# shellcheck shell=bash
# shellcheck disable=SC2154 # tests/tap.sh, which comes first, sets the rest
# A Raspberry Pi's files, as far as `papers setup` looks at them.

# Only root acts for $SUDO_USER, and may keep the owners of the group files.
if ((EUID != 0)); then
    unshare --user --map-root-user "$0"
    exit
fi

root=$scratch/pi
export PAPERS_SETUP_ROOT=$root SUDO_USER=ada

# new_pi CHIP LABEL...: with those labels in its device tree, and its boot partition in $boot.
new_pi() {
    rm -rf "$root"
    boot=$root${BOOT:-/boot/firmware}
    mkdir -p "$boot/overlays" "$root"/{proc/{device-tree/__symbols__,sys/kernel},lib/modules/6.12} \
        "$root"/etc/{udev/rules.d,modules-load.d,modprobe.d,tmpfiles.d}
    printf 'raspberrypi,model-b\0brcm,%s\0' "$1" >"$root/proc/device-tree/compatible"
    (cd "$root/proc/device-tree/__symbols__" && touch "${@:2}")
    echo 6.12 >"$root/proc/sys/kernel/osrelease"
    echo 'kernel/drivers/uio/uio_pdrv_genirq.ko.xz: kernel/drivers/uio/uio.ko.xz' \
        >"$root/lib/modules/6.12/modules.dep"
    printf '%s\n' root:x:0:0::/root:/bin/sh ada:x:1000:1000::/:/bin/sh bo:x:1001:1000::/:/bin/sh \
        >"$root/etc/passwd"
    printf '%s\n' root:x:0: users:x:1000: video:x:44:ada >"$root/etc/group"
    printf '%s\n' dtparam=audio=on '' '[cm4]' otg_mode=1 '' '[all]' >"$boot/config.txt"
}
