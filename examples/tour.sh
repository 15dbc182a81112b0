#!/bin/sh
# `make demo`. On a terminal it pauses for the reader; into a pipe or a file it runs at full speed.
# PANEL is set if the monitor has its full screen, and MPIS names the MPIs that the build found.
set -eu
build=$(realpath "${BUILD:-build}")
PATH=$build/bin:$PATH
unset PAPERS_BOX PAPERS_JOB PAPERS_RANK PAPERS_SIZE

watched=false
[ ! -t 1 ] || watched=true

pause() { ! $watched || sleep "$1"; }

say() {
    printf '\n%s\n' "$@"
    pause 2
}

show_panel() {
    say '"papers monitor" shows such a job on the front of its box:'
    papers run --job "demo-$$" -n 4 "$build/examples/late" 20 &
    job=$!
    trap 'kill $job 2>/dev/null' EXIT
    trap 'exit 130' INT TERM HUP
    timeout --foreground 8 papers monitor --box shm --job "demo-$$" || true
    papers monitor --box shm --job "demo-$$" --once --interval 1.2 || true
    kill "$job" 2>/dev/null || true
    wait "$job" || true
    trap - EXIT INT TERM HUP
}

# Reads the benchmark's CSV, and draws a bar for each way to make each call.
chart() {
    awk -F, -v mpi="$1" '
        NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
        !($1 in known) { known[$1]; ops[++count] = $1 }
        { us[$1, $at["path"]] = $at["median_us"]; if ($at["median_us"] > most[$1]) most[$1] = $at["median_us"] }
        function row(label, op, path, name,    bar) {
            if (!((op, path) in us)) return
            for (bar = "#"; length(bar) < 36 * us[op, path] / most[op];) bar = bar "#"
            printf "  %-9s %-19s %8.2f us%s\n", label, name, us[op, path], mpi ? "  " bar : ""
        }
        END {
            for (i = 1; i <= count; i++) {
                row(ops[i], ops[i], "box", "the virtual box")
                row("", ops[i], "shim", mpi " + the shim")
                row("", ops[i], "mpi", mpi)
            }
        }'
}

# Each rank has a core, since MPI is at its worst without.
race() {
    nodes=$(nproc)
    nodes=$((nodes > 4 ? 4 : nodes < 2 ? 2 : nodes))
    bench='papers bench --ops barrier,reduce,gather --bytes 8 --csv'
    for mpi in ${MPIS-}; do
        case $mpi in
        mpich) title=MPICH options='-bind-to core' ;;
        *) title='Open MPI' options='--allow-run-as-root --oversubscribe --bind-to core:overload-allowed' ;;
        esac
        launcher=$(command -v "mpiexec.$mpi" || command -v mpiexec) || continue
        say "The race against $title, on $nodes processes (measured; shorter is faster):"
        # shellcheck disable=SC2086 # lists of words
        if $launcher $options -n "$nodes" $bench --mpi "$mpi" --paths box,shim,mpi \
            >"$build/demo.csv" 2>"$build/demo.log" </dev/null; then
            chart "$title" <"$build/demo.csv"
            return
        fi
        echo "  It did not run: $build/demo.log says why."
    done
    say "The time of a call, on $nodes processes (measured):"
    $bench -n "$nodes" >"$build/demo.csv" 2>"$build/demo.log" || { cat "$build/demo.log" >&2 && exit 1; }
    chart '' <"$build/demo.csv"
    [ -n "${MPIS-}" ] || echo 'For a race against MPI, install libmpich-dev and pkgconf, and run this again.'
}

echo
papers run -n 4 "$build/examples/demo"
pause 3
if $watched && [ -n "${PANEL-}" ]; then
    show_panel
fi
race
pause 5
say "From Pachelbel's Canon, each note on a random node (any WAV goes in ${BUILD:-build}/):"
cd "$build"
if $watched; then
    papers run -n 4 papers-music --from 32 --to 44
else
    papers run -n 4 papers-music --from 32 --to 36 --wav papers-music.wav
fi
