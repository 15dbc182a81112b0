#!/bin/bash
# suite: kernel
# limit: 900
# The Raspberry Pi fast path, on register_model.c: a Pi 3, a Pi 4 and a Pi 5 on one box.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

models=(bcm2835 bcm2711 rp1)
load_chips labels=pinctrl-bcm2835,pinctrl-bcm2711,pinctrl-rp1
truncate -s 4K /dev/gpiomem
truncate -s 192K /dev/gpiomem0

# start_pi RANK STEP...: that rank's chip, with the model in place of the files' contents.
start_pi() {
    start_rank "$1" env LD_PRELOAD="$BUILD/guest/register_model.so" MODEL="${models[$1]}" \
        MODEL_CHIP="$1" "$node" "${@:2}"
}

# How often a chip's lines were set through the kernel.
kernel_calls() { cut -d, -f$(($1 + 1)) /sys/module/rig/parameters/calls; }
lines_are_held() { (($(gpioinfo | grep -c papers) == $1)); }
used_kernel() { ((status == 0 && $(kernel_calls 0) > calls + 100)); }

layout lll
boxes=("${models[@]/#/gpio:chip=pinctrl-}")
use_libgpiod 1
for rank in 0 1 2; do
    ((rank < 2)) || use_libgpiod 2
    start_pi $rank sums=2 barriers=3 "touch=$scratch/ready" "2:await=$scratch/go" barriers=2
done
eventually test -s "$scratch/ready2" -o -s "$scratch/output2"
check "the lines stay requested" lines_are_held 18
touch "$scratch/go"
finish_job
check "three kinds of Pi sum and meet" ended_with 0 'rank 2 of 3 is done'
for rank in 0 1 2; do
    output=$(kernel_calls $rank)
    check "${models[rank]}: no level was set through the kernel" test "$output" = 0
done

# The model ends a program that breaks a timing limit. Each half of a period is whole stores.
keeps_pace() {
    MODEL_NS=$1 start_pi 0 sums=1
    finish_job
    local period=${output##*least period: }
    ((status == 0 && ${period% ns*} <= $2))
}

layout l
boxes=(gpio:chip=pinctrl-bcm2835)
check "stores of 7 ns keep the period, and little more" keeps_pace 7 49

boxes=("gpio:chip=pinctrl-bcm2835,registers=no")
calls=$(kernel_calls 0)
start_pi 0 barriers=1
finish_job
check "registers=no goes through the kernel" used_kernel

boxes=(gpio:chip=pinctrl-bcm2835)
calls=$(kernel_calls 0)
job_succeeds "$node" barriers=1
check "so does a window that disagrees with the kernel" used_kernel
check "which is never written" cmp -s /dev/gpiomem <(head -c 4096 /dev/zero)

chmod 600 /dev/gpiomem
chmod 666 /dev/gpiochip0
calls=$(kernel_calls 0)
job_succeeds "${as_user[@]}" "$node" barriers=1
check "and one that is refused" used_kernel
done_testing
