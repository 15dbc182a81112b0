# shellcheck shell=bash
# Completion for papers and papers-music. The words come from the programs' own help.

# Turns help into a line for each option: NAME, 1 if it takes a value, and its meaning.
_papers_options() {
    awk -F '   *' '/^  -/ {
        count = split($2, forms, ", ")
        for (i = 1; i <= count; i++) {
            valued = split(forms[i], parts, " ") > 1 || (parts[1] ~ /^-.$/ && forms[i + 1] ~ / /)
            print parts[1], valued, $3
        }
    }'
}

# _papers_candidates PROGRAM WORD...: prints what the last word may be. That is lines of
# WORD:MEANING, or "files", or "program N" if another command line starts after N words.
_papers_candidates() {
    local program=$1 passed=1 help options option=''
    shift
    if [[ $program == *papers-music ]]; then
        help=$("$program" --help 2>/dev/null)
    elif [[ $# == 1 || ($# == 2 && $1 == help) ]]; then
        "$program" help 2>/dev/null | sed -n 's/^  \([a-z]\{1,\}\)   */\1:/p'
        [[ $# == 2 ]] || printf '%s\n' 'help:describe a command' '--version:give the version'
        return
    else
        help=$("$program" help "$1" 2>/dev/null) passed=2
        shift
    fi
    options=$'\n'$(_papers_options <<<"$help")

    while :; do
        if [[ ! $option && $1 != -* && $help == *' [ARGUMENT...]'* && $options != *$'\n--keep '* ]]; then
            echo "program $passed"
            return
        fi
        (($# > 1)) || break
        if [[ ! $option && $options == *$'\n'"$1 1 "* ]]; then option=$1; else option=''; fi
        passed=$((passed + 1))
        shift
    done

    [[ $option || $1 != --*=* ]] || option=${1%%=*}
    if [[ $option == --box ]]; then
        "${program%-music}" list --box '?' 2>&1 | sed -n 's/.*the choices are //p' | tr -s ', ' '\n'
    elif [[ ! $option && $1 == -* ]]; then
        sed -n '/^--help /d; s/ [01] /:/p' <<<"$options"
        echo '--help:describe the options'
    else
        echo files
    fi
}
