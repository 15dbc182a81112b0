#!/bin/bash
# suite: kernel
# limit: 900
# The spi driver through the kernel's spidev: choosing a device, being refused it, and losing it.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh
# shellcheck source=tests/driver/box/ports/failures.sh
. tests/driver/box/ports/failures.sh

alone() { PAPERS_SIZE=1 papers barrier --box "$@"; }
kernel_count() { cat "/sys/class/spi_master/spi$1/statistics/$2"; }

layout ll
expect "a missing device is named" 1 'no SPI device /dev/spidev9.0' alone spi:/dev/spidev9.0
expect "so is one of another kind" 1 '/dev/zero is not a spidev device' \
    alone spi:/dev/zero,chip=node0,attn=24,release=25
chmod 666 /dev/gpiochip0
expect "a denied permission has its cure" 1 'spidev0.0: Permission denied; join the' \
    env PAPERS_SIZE=1 "${as_user[@]}" papers barrier --box "$(spi_box 0)"
expect "a port with no box" 1 'no box answers on the cable' alone "$(spi_box 3)"

load_chips labels=pinctrl-bcm2711
chmod 666 /dev/spidev?.0 /dev/gpiochip?
boxes=(spi "$(spi_box 1)")
check "a Pi that was never set up, and another board, run a job without root" \
    job_succeeds "${as_user[@]}" "$node" sums=10 barriers=10 1:sleep=100 barriers=1
output="$(kernel_count 0 messages) $(kernel_count 0 errors) $(rig get node0.arrivals)"
read -r messages errors tokens <<<"$output"
check "the kernel carried its frames and tokens" test "$messages" -ge 40 -a "$errors" = 0 -a "$tokens" -ge 5
check_deaths spidev

rig slow node1 60ns
check "the link finds a rate that a slow cable can carry" job_succeeds "$node" sums=4 barriers=4
done_testing
