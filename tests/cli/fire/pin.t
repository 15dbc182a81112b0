#!/bin/bash
# suite: rig
# papers fire --pin, through both versions of libgpiod, on a model of the kernel's side.
# shellcheck disable=SC2016 # the inner shells expand these
. tests/tap.sh

# on_pi COMMAND...: in a /dev and a /sys of its own, where gpiochip0 is really /dev/zero.
on_pi() {
    unshare --map-root-user --mount sh -ec '
        mount -t tmpfs none "$0"
        cd "$0"
        mkdir shm && touch null gpiochip0 && ln -s gpiochip0 gpiochip4
        mount --bind /dev/null null
        mount --bind /dev/zero gpiochip0
        mount --rbind . /dev
        mount -t tmpfs none /sys
        mkdir -p /sys/bus/gpio/devices/gpiochip0 /sys/dev/char/1:5
        echo 1:5 >/sys/bus/gpio/devices/gpiochip0/dev
        ln -s /sys/bus/gpio /sys/dev/char/1:5/subsystem
        exec "$@"' "$scratch" env LD_PRELOAD="$BUILD/tests/model_chip.so" "$@"
}

levels() { [[ $status == 0 && $(sed -n 's/^line \(.*\) at.*/\1/p' <<<"$output" | xargs) == "$1" ]]; }

# The pulse starts no sooner than the round, and lasts no less than 2 ms.
is_timely() {
    local time edges
    time=$(sed -n 's/^0 //p' <<<"$output")
    mapfile -t edges < <(sed -n 's/^line .* at //p' <<<"$output")
    ((edges[1] >= time && edges[2] >= time + 2000000))
}

for major in 1 2; do
    papers=$BUILD/guest/gpiod$major/bin/papers
    fire=(on_pi "$papers" fire -n 1 --tolerance 10s)
    run "${fire[@]}" --pin GPIO17 --pulse 2ms
    check "libgpiod $major: a line rests low, and is pulsed" levels '17: 0 17: 1 17: 0'
    check "at the round's time" is_timely
    run "${fire[@]}" --pin 17 --active-low -- echo snap
    check "--active-low turns that over" levels '17: 1 17: 0 17: 1'
    check "and a command runs too" matches "$output" '^snap$'
    run on_pi sh -c '"$0" fire -n 1 --tolerance 10s --pin 17 --pulse 1h 2>log &
        until grep -q ": 1" log; do sleep 0.01; done; kill $!; wait; cat log' "$papers"
    check "a signal ends a long pulse, and leaves the line at rest" levels '17: 0 17: 1 17: 0'
    for name in txd0 GPIO14 ' bcm14 ' gpiochip0:14 /dev/gpiochip4:14 pinctrl-bcm2711:TXD0; do
        run "${fire[@]}" --pin "$name"
        check "[$name] names a line" levels '14: 0 14: 1 14: 0'
    done
    for name in 28 GPIO gpiochip1:3 99999999999999999999 :; do
        expect "[$name] does not" 1 'there is no GPIO line' "${fire[@]}" --pin "$name"
    done
    expect "the cable's own lines are refused" 1 'in use by the cable' "${fire[@]}" --box spi --pin GPIO24
    run on_pi "$papers" run -n 2 sh -c '"$0" fire --pin $((PAPERS_RANK + 3)); echo "ended $?"' "$papers"
    check "a line in use is named" matches "$output" 'rank 1: the line "4" is in use by onewire'
    check "and stops every node, with no pulse" \
        test "$(grep -c '^ended 1$' <<<"$output") $(grep -c '^line 3: 1' <<<"$output")" = '2 0'
done
done_testing
