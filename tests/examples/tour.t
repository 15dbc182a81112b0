#!/bin/bash
# suite: docs
# What `make demo` shows, in a pipe and on a terminal, and the README's animation.
. tests/tap.sh

export BUILD ALSA_CONFIG_PATH=/dev/null

expect "with no MPI, the demo times the box alone" 0 '^  barrier +the virtual box +[0-9.]+ us$' \
    env MPIS= examples/tour.sh
check "and says how to get a race" matches "$output" 'install libmpich-dev'

# Any pause of the script's would call this.
printf '#!/bin/sh\nexit 1\n' >"$scratch/sleep"
chmod +x "$scratch/sleep"
for mpi in mpich openmpi; do
    expect "it races $mpi, and in a pipe it never pauses" 0 '^ +(MPICH|Open MPI) \+ the shim +[0-9.]+ us  #+$' \
        env MPIS=$mpi PANEL=yes "PATH=$scratch:$PATH" examples/tour.sh
done
check "nor does it steer the terminal" test "${output//$'\e'/}" = "$output"

terminal=(tmux -S "$scratch/tmux" -f /dev/null)
on_screen() { run "${terminal[@]}" capture-pane -p "${@:2}" && matches "$output" "$1"; }
"${terminal[@]}" new-session -d -x 80 -y 24 'PANEL=yes examples/tour.sh'
check "on a terminal the late node works on" eventually on_screen '^  node 2 +#{17}\|'
check "while the others wait" on_screen '^  node 0 +#{5}\.+ *\|'
panel_shows() { eventually on_screen 'slowest: rank 2' || eventually on_screen 'slowest: rank 2'; }
check "then the panel names it" panel_shows
"${terminal[@]}" new-window 'papers run -n 2 papers-music --tone --wav /dev/null --to 2; sleep 60'
check "the music draws a roll, where a note has its node's number and colour" \
    eventually on_screen '48;5;(39m0|214m1)' -e
"${terminal[@]}" kill-server

run python3 mk/record_panel.py "$BUILD" "$scratch/panel.svg"
check "a new animation is well formed" xmllint --noout "$scratch/panel.svg"
check "and shows a node's state changing" grep -Eq '<animate .*waits for rank' "$scratch/panel.svg"
done_testing
