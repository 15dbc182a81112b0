#!/bin/bash
# suite: kernel
# limit: 900
# What an operation costs in system calls and on the cable, counted between a node's two marks.
# shellcheck source=tests/guest/rig.sh
. tests/guest/rig.sh

trace=$scratch/trace
others=()

# traced STRACE-ARGUMENT...: runs rank 0 so and the rest as $others, and keeps what is between marks.
traced() {
    start_rank 0 strace -o "$trace.all" "$@"
    for rank in "${!boxes[@]}"; do ((rank == 0)) || start_rank "$rank" "${others[@]}"; done
    finish_job
    sed -n '/getpgrp/,/getpgrp/p' "$trace.all" >"$trace"
}

calls() { grep -Ec "$1" "$trace"; }

# is NAME VALUE TEST...: a figure is printed as well as judged.
is() { check "$1: $2" test "$status" = 0 -a "$2" "${@:3}"; }

# The broker's heartbeats fall where they will, so the figure is the commonest among the barriers.
commonest_calls() {
    awk '/getpgrp/ {
            calls = ""
            for (i = 1; i <= kinds; i++) calls = calls (i > 1 ? "+" : "") kind[i] "*" count[kind[i]]
            if (marks++) seen[calls]++
            kinds = split("", count)
            next
        }
        {
            split($0, word, /[(,] */)
            name = word[1] == "ioctl" ? word[3] : word[1]
            if (!count[name]++) kind[++kinds] = name
        }
        END { for (calls in seen) print seen[calls], calls }' "$trace.all" | sort -rn | sed -n '1s/.* //p'
}

# A barrier is 24 bits up and 16 down, with two edges each, and three more writes for a transfer.
# The guest's clock is not in the vDSO, as a real machine's is, so looks at it are left out.
layout l
boxes=("$(gpio_box 0)")
steps=(barriers=8 mark)
for _ in {1..9}; do steps+=(barriers=1 mark); done
for major in 1 2; do
    use_libgpiod $major
    traced -e 'trace=!clock_gettime' "$node" "${steps[@]}"
    write=GPIO_V2_LINE_SET_VALUES_IOCTL
    ((major == 2)) || write=GPIOHANDLE_SET_LINE_VALUES_IOCTL
    is "libgpiod $major: an immediate barrier's system calls" "$(commonest_calls)" \
        = "$write*$((2 * 40 + 2 * 3))+GPIO_V2_LINE_GET_VALUES_IOCTL*$((1 + 16))"
done
boxes=("$(spi_box 0)")
traced -e 'trace=!clock_gettime' "$node" "${steps[@]}"
is "spidev: the same" "$(commonest_calls)" = 'SPI_IOC_MESSAGE*2+GPIO_V2_LINE_GET_VALUES_IOCTL*1'

layout ll
boxes=("$(spi_box 0)" "$(spi_box 1)")

# trace_sleeps WAITS. Only these calls stop the node. Even so, on a loaded host it is asleep for
# only one release in eight.
trace_sleeps() {
    others=("$node" barriers=3)
    for ((i = 0; i < $1; i++)); do others+=(sleep=30 barriers=1); done
    traced -fz --seccomp-bpf -e trace=getpgrp,ppoll,poll,clock_nanosleep,nanosleep -e signal=none \
        "$node" barriers=3 mark "barriers=$1" mark
    read -r pid _ <"$trace"
}

for major in 1 2; do
    use_libgpiod $major
    trace_sleeps 60
    is "libgpiod $major: in long waits, sleeps that an edge ended" \
        "$(calls "^$pid +ppoll.* = 1 ")" -ge 1
done
PAPERS_SPIN=1 trace_sleeps 6
is "with PAPERS_SPIN=1, sleeps in the same waits" "$(calls "^$pid +(ppoll|.*sleep)")" = 0

# The kernel counts each time that a process sleeps. A few are not the wait's: a page that comes
# from the host, or over HID a heartbeat and the link's ten questions a second.
sleeps_of() { awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status"; }
count_sleeps() {
    local broker
    rm -f "$scratch"/{go,ready?}
    start_rank 0 env "$1" "$node" barriers=2 "touch=$scratch/ready" barriers=1
    start_rank 1 "$node" barriers=2 "await=$scratch/go" barriers=1
    eventually test -s "$scratch/ready0"
    broker=$(broker_of 0)
    rank_sleeps=$(sleeps_of "${pids[0]}") broker_sleeps=$(sleeps_of "$broker")
    sleep 1
    rank_sleeps=$(($(sleeps_of "${pids[0]}") - rank_sleeps))
    broker_sleeps=$(($(sleeps_of "$broker") - broker_sleeps))
    touch "$scratch/go"
    finish_job
}

layout uu
boxes=("usb:$(serial 1)" "usb:$(serial 0)")
count_sleeps PAPERS_SPIN=0
is "usb: sleeps of a rank in a second's wait" $rank_sleeps -ge 15
is "usb: and of its broker" $broker_sleeps -ge 15
for driver in usb hid; do
    boxes[0]=$driver:$(serial 1)
    count_sleeps PAPERS_SPIN=1
    is "$driver: with PAPERS_SPIN=1, sleeps of both" $((rank_sleeps + broker_sleeps)) -le 25
done

# Heartbeats add a few to each count, and one more for each operation would show.
rounds=100
layout u
boxes=(usb)
for operation in barriers sums; do
    rig clear
    traced -fz --seccomp-bpf -e trace=getpgrp,ioctl "$node" $operation=3 mark $operation=$rounds mark
    is "usb: transfers submitted for $rounds $operation" "$(calls SUBMITURB)" -ge $((2 * rounds))
    is "usb: and no more than one each way" "$(calls SUBMITURB)" -lt $((5 * rounds / 2))
    for direction in out in; do
        count=$(rig get box0.usb_${direction}_transfers)
        is "usb: '$direction' transfers on the bus, with opening and closing" "$count" -ge $rounds \
            -a "$count" -lt $((rounds * 3 / 2))
    done
done

# Heartbeats share the cable, so only tokens are counted. A barrier that went by frame would make
# none, and a few do, when the link has something else to say.
rounds=40
layout llll
for ranks in 4 16; do
    boxes=()
    for ((rank = 0; rank < ranks; rank++)); do boxes+=("$(spi_box $((rank * 4 / ranks)))"); done
    rm -f "$scratch"/{go,end,ready0,done0}
    start_job "$node" barriers=3 "0:touch=$scratch/ready" "0:await=$scratch/go" barriers=$rounds \
        "0:touch=$scratch/done" "await=$scratch/end"
    eventually test -s "$scratch/ready0"
    rig clear
    touch "$scratch/go"
    eventually test -s "$scratch/done0"
    arrivals=$(rig get node0.arrivals)
    touch "$scratch/end"
    finish_job
    is "$ranks ranks on four cables: one cable's arrivals in $rounds barriers" "$arrivals" \
        -le $rounds -a "$arrivals" -gt $((rounds / 2))
done
done_testing
