# shellcheck shell=bash
# What every driver must survive. $boxes names two ranks' boxes.
# shellcheck disable=SC2154 # rig.sh sets the variables

# Sets $now_ms to the emulated time. Unlike `rig` it starts no process, which takes the guest long.
look_at_clock() {
    local answer
    { echo get time_ns >&9 && IFS= read -r -d '' answer <&9; } 9<>/dev/guest-rig
    now_ms=$((answer / 1000000))
}

has_files() { for file in "$@"; do [[ -s $file ]] || return; done; }

brokers_have_gone() { ! grep -qsx papers-broker /proc/[0-9]*/comm; }

# Leaves rank 0 in a barrier, and rank 1 about to enter it once $scratch/go exists.
start_stalled_job() {
    rm -f "$scratch"/{go,ready?}
    start_job "$node" barriers=2 "touch=$scratch/ready" "1:await=$scratch/go" barriers=1
    eventually has_files "$scratch"/ready{0,1}
}

# Times are the box's own, so that a loaded host does not stretch them.
reported_in_time() {
    "$@"
    look_at_clock
    local began=$now_ms
    finish_ranks 0
    look_at_clock
    local took=$((now_ms - began))
    echo "# reported after $took ms"
    ended_with 1 'rank 1 died' && ((took <= 3000))
}

kill_rank_and_broker() { kill -9 "$(broker_of 1)" "${pids[1]}"; }

runs_again() { eventually brokers_have_gone && job_succeeds "$node" sums=2 barriers=2; }

check_deaths() {
    start_stalled_job
    check "$1: kill -9 is reported within 3 s, with the rank" reported_in_time kill -9 "${pids[1]}"
    finish_ranks 1

    check "$1: the box opens again after kill -9" start_stalled_job
    check "$1: so is a host that dies without a word" reported_in_time kill_rank_and_broker
    finish_ranks 1
    check "$1: and it opens again after that" runs_again
}

# check_unplugging NAME COMMAND...: the command says when the cable is back.
check_unplugging() {
    local name=$1
    shift
    start_stalled_job
    check "$name: a cable pulled mid-barrier is reported within 3 s" reported_in_time rig unplug node1
    touch "$scratch/go"
    finish_ranks 1
    check "$name: the unplugged node fails, and says so" ended_with 1 'unplugged'
    rig plug node1
    eventually "$@"
    check "$name: it works once plugged in again" runs_again
}

check_patience() {
    start_stalled_job
    kill -STOP "${pids[1]}"
    look_at_clock
    local until=$((now_ms + 3500))
    while look_at_clock && ((now_ms < until)); do sleep 0.5; done
    kill -CONT "${pids[1]}"
    touch "$scratch/go"
    finish_job
    check "$1: a stopped node is not dead" ended_with 0 'rank 0 of 2 is done'
}
