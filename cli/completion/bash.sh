# shellcheck shell=bash

_papers() {
    # shellcheck disable=SC2034 # bash-completion sets them all
    local cur prev words cword split candidates
    _init_completion -s -n : || return
    candidates=$(_papers_candidates "${words[0]/#\~\//$HOME/}" "${words[@]:1:cword}")
    case $candidates in
    files) _filedir ;;
    'program '*)
        # That counts in bash's own words, which also end at = and :.
        local joined='' offset=0 passed
        printf -v passed %s "${words[@]:0:${candidates#* }}"
        while ((${#joined} < ${#passed})); do joined+=${COMP_WORDS[offset++]}; done
        _command_offset "$offset"
        ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$(cut -d: -f1 <<<"$candidates")" -- "$cur") ;;
    esac
}
complete -F _papers papers papers-music
