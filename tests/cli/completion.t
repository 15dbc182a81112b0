#!/bin/bash
# Presses Tab in a real bash and a real zsh, with the files that `make install` writes.
. tests/tap.sh

prefix=$scratch/prefix
run env -u MAKEFLAGS make -o install-library install-host "PREFIX=$prefix" "BUILD=${BUILD#"$PWD/"}"
check "it installs" ended_with 0 ''
mkdir "$scratch/home"
touch "$scratch/home/results.json"
install /dev/null "$prefix/bin/take-photo"

terminal() { tmux -S "$scratch/tmux" "$@"; }
trap 'terminal kill-server; rm -rf "$scratch"' EXIT
shows() { output=$(terminal capture-pane -p -t "$shell") && grep -Eq -- "$1" <<<"$output"; }

# completes TYPED WANTED: the # shows where the cursor was left.
completes() {
    terminal send-keys -t "$shell" C-u C-l "$1" Tab '#'
    check "$shell: $1" eventually shows "^> $2#\$"
}

cat >"$scratch/home/.bashrc" <<END
. /usr/share/bash-completion/bash_completion
PS1='> '
END
cat >"$scratch/home/.zshrc" <<END
fpath=($prefix/share/zsh/site-functions /usr/share/zsh/functions/Completion{,/Base,/Unix,/Zsh})
autoload -U compinit && compinit -uD
bindkey -e
PS1='> '
END

for shell in bash zsh; do
    terminal -f /dev/null new-session -d -s $shell -x 100 -c "$scratch/home" \
        env HOME="$scratch/home" PATH="$prefix/bin:/usr/bin:/bin" XDG_DATA_DIRS="$prefix/share" $shell
    eventually shows '^>'
    completes 'papers barr' 'papers barrier '
    completes 'papers help mon' 'papers help monitor '
    completes 'papers run --no-' 'papers run --no-pin '
    completes 'papers bench --sv' 'papers bench --svg '
    completes 'papers run --box em' 'papers run --box emu '
    completes 'papers list --box=sh' 'papers list --box=shm '
    completes 'papers bench --from res' 'papers bench --from results.json '
    completes 'papers run --no-pin -n 4 take-ph' 'papers run --no-pin -n 4 take-photo '
    completes 'papers run --box=usb:e6 -n 4 papers fire --rej' 'papers run --box=usb:e6 -n 4 papers fire --rejoin '
    completes 'papers-music --no-s' 'papers-music --no-sync '
done
done_testing
