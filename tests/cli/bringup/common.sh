# shellcheck shell=bash
# shellcheck disable=SC2154 # tests/tap.sh, which comes first, sets the rest
# What the tests of the bring-up commands share, on the host and in the guest.

actors=()
trap 'end_actors; rm -rf "$scratch"' EXIT

# act ROLES RANK BOX: starts one node of the job $job. See actor.c.
act() {
    PAPERS_JOB=$job PAPERS_SIZE=${#1} PAPERS_RANK=$2 PAPERS_BOX=$3 \
        "$BUILD/tests/actor" "$1" &
    actors+=($!)
}

# cast ROLES BOX: starts them all.
cast() {
    local rank
    for ((rank = 0; rank < ${#1}; rank++)); do act "$1" $rank "$2"; done
}

end_actors() {
    ((${#actors[@]})) || return 0
    kill -9 "${actors[@]}"
    wait "${actors[@]}"
    actors=()
} 2>/dev/null

# says REGEX...: whether $output has a line for each.
says() {
    local pattern
    for pattern; do matches "$output" "$pattern" || return 1; done
}

# shows BOX REGEX...: whether one look of the monitor has a line for each.
shows() {
    run papers monitor --once --box "$1" --job "$job"
    says "${@:2}"
}

row() { echo "^  $1 +$2 .*  $3\$"; }
patiently() { eventually "$@" || eventually "$@"; }
watch() { check "$1" patiently shows "${@:2}"; }

# examine_emu FAULTS [BOX]: runs the doctor on an emulator with these.
examine_emu() {
    run env PAPERS_EMU_PACE=100 PAPERS_EMU_FAULTS="$1" papers doctor --box "${2:-emu}" --rounds 8
}

# finds REGEX...: whether the doctor failed with one fault for each, and no other, and gave a cure.
finds() {
    [[ $status == 1 && $(grep -c '^  FAULT' <<<"$output") == "$#" ]] &&
        says "${@/#/^  FAULT  }" '^ +cure: '
}

declare -A header_pin=([mosi]=19 [sclk]=23 [cs]=24 [miso]=21 [attn]=18 [release]=22)
on_pin() { echo "${1^^}, on header pin ${header_pin[$1]} \\(GPIO[0-9]+\\),"; }

# finding FAULT: the doctor's words for one of the emulator's faults.
finding() {
    local verb wire object pull=low
    read -r verb _ wire object _ <<<"$1"
    [[ $wire != cs ]] || pull=high
    case $verb in
    open) echo "$(on_pin "$wire") is open, or stuck $pull\$" ;;
    stuck) echo "$(on_pin "$wire") is stuck $( ((object)) && echo high || echo low)\$" ;;
    swap) echo "$(on_pin "$wire") and $(on_pin "$object") are swapped\$" ;;
    short) echo "$(on_pin "$wire") and $(on_pin "$object") are shorted together\$" ;;
    esac
}
