# shellcheck shell=bash
# Starts nodes by hand, as from separate terminals.
. tests/tap.sh

node=$BUILD/tests/shm_node
pids=()
trap 'kill -9 "${pids[@]}" 2>/dev/null; rm -rf "$scratch"' EXIT

# new_job NAME: the job that the following nodes join.
new_job() {
    job=$1-$$ pids=()
    : >"$scratch/log"
}

# start RANK SIZE [ACTION...]
start() {
    PAPERS_JOB=$job PAPERS_RANK=$1 PAPERS_SIZE=$2 PAPERS_TIMEOUT=30 "$node" "${@:3}" \
        >>"$scratch/log" 2>&1 &
    pids+=($!)
}

# Waits for the nodes. Sets $output, and $status to their statuses, as in "0 1".
finish() {
    local pid all=()
    for pid in "${pids[@]}"; do
        wait "$pid"
        all+=($?)
    done 2>/dev/null
    pids=() status=${all[*]} output=$(<"$scratch/log")
}

segments() { find /dev/shm -maxdepth 1 -name "*$job" "$@"; }
has_segment() { [[ -n $(segments -size +0) ]]; }
has_no_segment() { [[ -z $(segments) ]]; }
has_logged() { (($(grep -Ec -- "$2" "$scratch/log") == $1)); }

# met SIZE: whether $output holds each rank's report once, and nothing failed.
met() {
    local rank size=$1
    [[ $status != *[1-9]* ]] || return 1
    for ((rank = 0; rank < size; rank++)); do
        (($(grep -c "^rank $rank of $size: sum $((size * (size - 1) / 2)), $size arrived$" \
            <<<"$output") == 1)) || return 1
    done
}
