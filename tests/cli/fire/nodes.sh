# shellcheck shell=bash
# Nodes of `papers fire` that are started by hand, on $PAPERS_BOX, and the scenes for any box.
# shellcheck disable=SC2016 # the commands' own shells expand these
. tests/tap.sh

pids=()
trap 'stop_nodes; rm -rf "$scratch"' EXIT

stop_nodes() {
    ((${#pids[@]} == 0)) || { kill -KILL "${pids[@]}" && wait "${pids[@]}"; } 2>/dev/null
    pids=()
}

# new_job SIZE: a kept emulator has named the job already.
new_job() {
    stop_nodes
    rm -f "$scratch"/{out,err}?
    [[ ${PAPERS_BOX-} == emu* ]] || export PAPERS_JOB=fire-$$-$tap_count
    size=$1
}

# start RANK OPTION...
start() {
    touch "$scratch"/{out,err}"$1"
    papers fire -n "$size" --rank "$1" "${@:2}" >>"$scratch/out$1" 2>>"$scratch/err$1" &
    pids[$1]=$!
}

crash() {
    { kill -KILL "${pids[$1]}" && wait "${pids[$1]}"; } 2>/dev/null
    unset "pids[$1]"
}

# Sets $status, as in "0 1", and $output.
finish() {
    local pid all=()
    for pid in "${pids[@]}"; do
        wait "$pid"
        all+=($?)
    done
    pids=() status=${all[*]} output=$(cat "$scratch"/err?)
}

all_said() { [[ $status == "$1" && $(grep -Ec -- "$2" <<<"$output") == $(wc -w <<<"$1") ]]; }
said() { output=$(cat "$scratch/err$1") && matches "$output" "$2"; }
has_lines() { (($(wc -l <"$scratch/out$1") >= $2)); }
fires_on() { eventually has_lines "$1" $(($(wc -l <"$scratch/out$1") + 2)); }

# in_step PERIOD_NS: no node fired a round twice, and all rounds are on one timetable.
in_step() {
    local file round time origin='' last
    for file in "$scratch"/out?; do
        last=-1
        while read -r round time; do
            : "${origin:=$((time - round * $1))}"
            ((round > last && time == origin + round * $1)) || return 1
            last=$round
        done <"$file"
    done
    [[ $origin ]]
}

check_deaths() {
    local rank
    new_job 3
    for rank in 0 1 2; do start $rank --every 20ms; done
    eventually has_lines 1 1
    crash 1
    finish
    check "when a node dies, the others stop and name it" all_said '1 1' 'ranks? (0, )?1[ ,].*(died|dead|ended)'

    new_job 3
    for rank in 0 1 2; do start $rank --every 20ms --rejoin; done
    eventually has_lines 0 1
    crash 0
    check "with --rejoin they name it" eventually said 1 'rank 0 has died'
    check "and carry on" fires_on 2
    start 0 --every 20ms --rejoin
    check "and take it back" fires_on 0
    check "and say so" eventually said 2 'rank 0 is back'
    crash 1
    start 1 --every 20ms --rejoin
    check "even if it returns at once" fires_on 1
    check "all in step" in_step 20000000

    crash 2
    start 2 --every 30ms --rejoin
    finish
    check "a node that returns with another period stops all" all_said '1 1 1' 'periods differ'
}

check_two_deaths() {
    local rank
    new_job 4
    for rank in 0 1 2 3; do start $rank --every 50ms --rejoin; done
    eventually has_lines 3 1
    crash 3
    eventually said 1 'rank 3 has died'
    crash 0
    check "a second death is named too" eventually said 1 'rank 0 has died'
    start 3 --every 50ms --rejoin
    check "a node is taken back while another is still dead" fires_on 3
    check "and that one is not said to be back" eval '! said 1 "rank 0 is back"'
    crash 1
    crash 2
    check "the last node carries on alone" fires_on 3
    for rank in 0 1; do start $rank --every 50ms --rejoin; done
    check "two return at once" eval 'fires_on 0 && fires_on 1'
    start 2 --every 50ms --rejoin
    check "and then the last" fires_on 2
    check "all in step" in_step 50000000
    stop_nodes
}
