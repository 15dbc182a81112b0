#!/bin/bash
# Every relative link and anchor in the manual resolves, and every path of the tree that it quotes exists.
. tests/tap.sh

prose() { awk '/^ *```/ { code = !code; next } !code' "$1"; }

# As GitHub makes them from the headings.
anchors() { prose "$1" | sed -En 's/^#+ +//p' | LC_ALL=C sed -E 's/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/'; }

broken_links() {
    local link file
    prose "$1" | grep -oP '\]\(\K(?![a-z]+:)[^) ]+' | while read -r link; do
        file=$(dirname "$1")/${link%%#*}
        [[ $link != '#'* ]] || file=$1
        [[ -e $file ]] && { [[ $link != *'#'* ]] || anchors "$file" | grep -qxF -- "${link#*#}"; } ||
            echo "$link"
    done
}

# A path starts with a folder of the tree. One with a NAME or ... in it is a pattern, and is left out.
missing_paths() {
    local path folders
    folders=$(printf '%s|' */ | sed 's,build/|,,; s/|$//')
    prose "$1" | grep -oP "\`[^\`]+\`" | grep -oP "[\` =]\K($folders)[\w./*-]*" |
        grep -vE '\.\.\.|[A-Z]{3}' | while read -r path; do
        compgen -G "$path" >/dev/null || echo "$path"
    done
}

for page in README.md docs/*.md; do
    output=$(broken_links "$page"; missing_paths "$page")
    check "$page leads only to what exists" test -z "$output"
done

output=$(grep -rhoIE --exclude-dir={.git,build,node_modules} '\bdocs/[a-z-]+\.md' . | sort -u |
    while read -r page; do [[ -e $page ]] || echo "$page"; done)
check "the sources name only pages that exist" test -z "$output"
done_testing
