# shellcheck shell=bash
# Runs tests/firmware/engine/engine_node.c on the emulator, and reads what its ranks say.

# shellcheck source=tests/tap.sh
. tests/tap.sh

export node=$BUILD/tests/engine_node

# ended RANKS CODE [WORDS]: each of these ranks ended so, and no rank saw a wrong answer.
ended() {
    local rank
    for rank in $1; do
        matches "$output" "^rank $rank ends with ($2): .*${3-}" || return 1
    done
    ! matches "$output" 'is wrong'
}
