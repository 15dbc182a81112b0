#!/bin/bash
# suite: arm
# The overlay of papers setup, applied by fdtoverlay to the device trees of Debian's arm64 kernel.
. tests/tap.sh
. tests/cli/bringup/pi_root.sh

trees=$BUILD/pi-trees
merged=$scratch/merged.dtb

# set_up CHIP TREE: runs setup on a Pi that has booted with that tree.
set_up() {
    # shellcheck disable=SC2046 # a label is one word
    new_pi "$1" $(fdtget -p "$2" /__symbols__)
    run papers setup --yes
}
applies() { fdtoverlay -i "$1" -o "$merged" "$boot/overlays/papers-spi.dtbo"; }
is() { [[ $(fdtget -t "$1" "$merged" "$2" "$3" | xargs) == "$4" ]]; }

# check_tree NAME TREE SPI GPIO: leaves the two pin groups in $outputs and $input.
check_tree() {
    local spi gpio
    spi=$(fdtget "$2" /__symbols__ "$3") gpio=$(fdtget "$2" /__symbols__ "$4")
    outputs=$gpio/papers-spi-outputs input=$gpio/papers-spi-input
    check "$1: the overlay applies" applies "$2"
    check "$1: SPI0 is on" is s "$spi" status okay
    check "$1: for the id that the module is given" grep -qx \
        "options uio_pdrv_genirq of_id=$(fdtget "$merged" "$spi" compatible)" "$root"/etc/modprobe.d/*
    check "$1: by its name" is s "$spi" linux,uio-name papers-spi
    check "$1: with its registers" is x "$spi" reg "$(fdtget -t x "$2" "$spi" reg)"
    check "$1: no interrupt" is x "$spi" interrupts ''
    check "$1: and our pins" is u "$spi" pinctrl-0 \
        "$(fdtget "$merged" "$outputs" phandle "$input" phandle | xargs)"
    check "$1: dtc finds the result sound" dtc -q -O dts -o /dev/null "$merged"
}

for model in bcm2837-rpi-3-b bcm2837-rpi-3-b-plus bcm2711-rpi-4-b; do
    set_up "${model%%-*}" "$trees/$model.dtb"
    check_tree $model "$trees/$model.dtb" spi gpio
    function=$(fdtget "$merged" "$(fdtget "$merged" /__symbols__ spi0_gpio7)" brcm,function)
    check "$model: CS, MOSI and SCLK" is u "$outputs" brcm,pins '8 10 11'
    check "$model: and MISO" is u "$input" brcm,pins 9
    for group in "$outputs" "$input"; do
        check "$model: have the function of the kernel's own SPI0 pins" is u "$group" brcm,function "$function"
    done
done

# Only Raspberry Pi's kernel describes RP1's SPI0, so Debian's tree is given that node first.
pi5=$scratch/pi5.dtb
cp "$trees/bcm2712-rpi-5-b.dtb" "$pi5"
if ! fdtget "$pi5" /__symbols__ rp1_spi0 &>/dev/null; then
    set_up bcm2712 "$pi5"
    check 'a Pi 5 whose tree has no SPI0 is refused' ended_with 1 "does not name the header's SPI0"
    node=$(dirname "$(fdtget "$pi5" /__symbols__ rp1_gpio)")/spi@40050000
    fdtput -c "$pi5" "$node"
    fdtput -t x "$pi5" "$node" reg 0 40050000 0 130
    fdtput -t x "$pi5" "$node" interrupts 13 4
    fdtput -t x "$pi5" "$node" phandle 1000
    fdtput -t s "$pi5" "$node" status disabled
    fdtput -t s "$pi5" /__symbols__ rp1_spi0 "$node"
fi
set_up bcm2712 "$pi5"
check_tree 'Pi 5' "$pi5" rp1_spi0 rp1_gpio
check 'Pi 5: CS, MOSI and SCLK' is s "$outputs" pins 'gpio8 gpio10 gpio11'
check 'Pi 5: and MISO' is s "$input" pins gpio9
for group in "$outputs" "$input"; do
    check 'Pi 5: belong to SPI0' is s "$group" function spi0
done
done_testing
