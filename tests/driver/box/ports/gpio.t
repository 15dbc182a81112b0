#!/bin/bash
# suite: kernel
# limit: 900
# The gpio driver: choosing lines, being refused them, and losing them.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh
# shellcheck source=tests/driver/box/ports/failures.sh
. tests/driver/box/ports/failures.sh

alone() { PAPERS_SIZE=1 papers barrier --box "$@"; }
line_is_held() { gpioinfo | grep -q gpiomon; }

# The system's own tools, whose arguments changed with version 2.
hold_line() {
    if gpiomon --version | grep -q ' v1'; then set -- node0 "$1"; else set -- "N0_$1"; fi
    gpiomon "$@" >/dev/null &
}

layout l
for major in 1 2; do
    use_libgpiod $major
    name="libgpiod $major"
    check "$name: lines go by name" \
        alone gpio:mosi=N0_10,sclk=N0_11,cs=N0_8,miso=N0_9,attn=N0_24,release=N0_25
    expect "$name: an unknown line is named" 1 'no GPIO line called "N9"' alone gpio:mosi=N9
    expect "$name: a denied permission has its cure" 1 'gpiochip0: Permission denied; join the' \
        env PAPERS_SIZE=1 "${as_user[@]}" papers barrier --box "$(gpio_box 0)"
    for line in 24 11; do
        hold_line $line
        eventually line_is_held
        expect "$name: busy line $line is named, with its holder" 1 \
            "line $line of node0 \((attn|sclk)\) is in use by \"gpiomon\"" alone "$(gpio_box 0)"
        kill $! && wait $!
    done
done

expect "an unknown chip gets the list" 1 'chips are node0, node1, node2, node3' alone gpio:chip=x
expect "no default off a Raspberry Pi" 1 'no Raspberry Pi header' alone gpio
expect "nor for one line" 1 'all six lines must be given, and "sclk"' alone gpio:chip=node0,mosi=1
expect "an offset too large" 1 'no line "32" for mosi' alone gpio:chip=gpiochip0,mosi=32
expect "one line twice" 1 'line 10 of node0 is given for both mosi and attn' \
    alone "$(gpio_box 0 | sed s/attn=24/attn=10/)"
expect "a node with no size never fires alone" 1 'no job' papers barrier --box "$(gpio_box 0)"
expect "a port with no box" 1 'no box answers on the cable' alone "$(gpio_box 3)"

load_chips apart=2
layout ll
boxes=("$(gpio_box 0),inputs=node2"
    "gpio:mosi=N1_10,sclk=N1_11,cs=N1_8,miso=N3_9,attn=N3_24,release=N3_25")
check "inputs on a second chip, by its label or by their names" \
    job_succeeds "$node" sums=2 barriers=1 1:sleep=100 barriers=1 0:sleep=100 barriers=1

load_chips labels=other,pinctrl-rp1 lines=5,4,3,30,0,1
layout ll
lines=data=5,strobe=4,arrive=3,reply=30,attn=0,release=1
boxes=("gpio:chip=other,$lines" "gpio:$lines")
check "any six lines by their older names, and a Pi's chip by its label" job_succeeds "$node" sums=2 barriers=3

load_chips labels=node0,pinctrl-bcm2711 keep=0
boxes=("$(gpio_box 0)" gpio)
use_libgpiod 1
check "the default lines, and a kernel older than 5.10" \
    job_succeeds env LD_PRELOAD="$BUILD/guest/old_kernel.so" "$node" sums=2 1:sleep=100 barriers=3
PAPERS_TIMEOUT=1 start_rank 0 "$node"
finish_ranks 0
check "opening times out, and names the missing" ended_with 1 'waiting for rank 1'
check_deaths "lines that revert"

use_libgpiod 2
echo 1 >/sys/module/rig/parameters/keep
check_deaths "lines that keep their level"
check_unplugging gpio true
check_patience gpio

rig delay 5
check "a box whose answers come late" job_succeeds "$node" sums=2 barriers=4
done_testing
