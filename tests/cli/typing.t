#!/bin/bash
# What people type is taken, or refused once, with the cause.
# shellcheck disable=SC2016 # the nodes' own shells expand these
. tests/tap.sh
. tests/driver/mpi/launchers.sh

expect "--version" 0 '^papers [0-9]+\.[0-9]+\.[0-9]+$' papers --version
expect "--help has examples" 0 '^  papers run -n' papers --help
mapfile -t commands < <(sed -n 's/^  \([a-z]*\)   *[a-z].*/\1/p' <<<"$output")
for command in "${commands[@]}"; do
    expect "$command --help has an example" 0 '^Example' papers "$command" --help
    check "help $command is the same" test "$(papers help "$command")" = "$output"
    check "$command is in the man page" grep -Eq "^\.(SS|Ss) \"?(papers )?$command" docs/man/papers.1
done
expect "a full disk is an error" 1 'cannot write' sh -c 'papers --version >/dev/full'

for nodes in '-np 2' '--np 2' -n2 -n=2 --nodes=2 '-nodes 2' '--Nodes +2' $'\xe2\x80\x93n 2' $'-n 2\r'; do
    read -ra words <<<"$nodes"
    expect "run ${words[*]@Q}" 0 '^2$' papers run "${words[@]}" printenv PAPERS_SIZE
done
expect "the program's words stay as they are" 0 $'^<-np><a\r>$' papers run -n 1 printf '<%s>' -np $'a\r'
expect "a DOS line end after a command" 0 '' env PAPERS_SIZE=1 papers $'barrier\r'
expect "or after a space" 0 '' papers barrier -n 1 $'\r'
expect "variables as a file of settings leaves them" 0 '' env $'PAPERS_BOX=SHM \r' 'PAPERS_SIZE="1"' \
    $'PAPERS_RANK=0\r' 'PAPERS_SPIN=Yes' 'PAPERS_TIMEOUT=1 min' papers barrier
expect "a job's name means the same with a line end" 0 '' papers run -n 2 --timeout 30s sh -c \
    '[ $PAPERS_RANK = 0 ] || PAPERS_JOB=$(printf "%s \r" "$PAPERS_JOB"); papers barrier'

late=(barrier --job "late-$$" -n 2 --rank 0)
expect "--timeout takes a unit" 1 'after 0.05 s' papers "${late[@]}" --timeout 50ms
expect "so does the variable" 1 'after 0.05 s' env PAPERS_TIMEOUT='50 ms' papers "${late[@]}"
expect "run passes --timeout on" 1 'after 0.05 s' papers run -n 1 --timeout 0,05 papers "${late[@]}"
expect "the emulator's settings too" 0 '' env PAPERS_EMU_COST=$'Pi5\r' 'PAPERS_EMU_LAYOUT=L U' \
    PAPERS_EMU_PATIENCE_MS=0.25s 'PAPERS_PACE=0.06 us' papers run --box 'EMU ' -n 2 papers barrier
check "and papers-music's options" \
    test "$(papers-music -list --FROM 0:10 --to=20s)" = "$(papers-music --list --from 10 --to 20)"

while IFS='|' read -r line cause; do
    read -ra words <<<"$line"
    expect "$line" 2 "$cause" papers "${words[@]}"
done <<'END'
walk|unknown command "walk"$
barier|did you mean barrier\?
help montor|did you mean monitor\?
-n 4 run|the command comes before -n
./program|papers run -n N
run ./program -n 4|before the program
barrier --fast|unknown option --fast$
barrier --timout 5|did you mean --timeout\?
barrier --box|--box needs a value
barrier --spin=no|takes no value
barrier --timeout 1,000|decimal point
list --box gipo|did you mean gpio\?
bench -n 2 --ops barrier,broadcast|did you mean bcast\?
bench README.md|put --from before it
END
expect "a list may end with a comma" 0 '^barrier,' papers bench --csv -n 1, --ops barrier, --seconds 1ms
expect "a program in this folder" 127 'put \./ before' papers run -n 2 Makefile
expect "a command in quotes" 127 'sh -c' papers run -n 2 'echo hello'
expect "a variable before the program" 127 'put env before' papers mpi A=1 true
expect "results are no profile" 1 'not a profile' papers tune --check tests/compat/results.csv
expect "a file's name cannot steer the terminal" 1 'read \?\[2J' papers trace $'\e[2J'
expect "- is the standard input" 0 '^barrier,' papers bench --csv --from - <tests/compat/results.csv
mkdir "$scratch/switch"
for word in Off 0 yes; do
    env -C "$scratch/switch" PAPERS_TRACE=$word papers barrier -n 1
done
check "PAPERS_TRACE as a switch" test "$(cd "$scratch/switch" && echo *)" = "papers-trace.json papers-trace.json.txt"

said_once() { [[ $status == [12] && $(grep -c -- "$1" <<<"$output") == 1 ]]; }
once() {
    run timeout 60 "${@:2}"
    check "one message from: ${*:2}" said_once "$1"
}
once 'no box called' papers run -n 3 --box ethernet "$BUILD/tests/shm_node"
once 'did you mean emu:usb' papers run -n 3 --box emu:ubs "$BUILD/tests/shm_node"
once 'USB\|libusb' papers run -n 3 --box usb:absent "$BUILD/tests/shm_node"
once 'no setting' papers run -n 3 --box gpio:speed=1 "$BUILD/tests/shm_node"
once PAPERS_PACE env PAPERS_PACE=fast papers run -n 3 --box emu "$BUILD/tests/shm_node"
once 'COST must be one of' env PAPERS_EMU_COST=pi6 papers run -n 3 --box emu "$BUILD/tests/shm_node"
once 'cable must be' env 'PAPERS_EMU_FAULTS=unplug node3' papers run -n 3 --box emu "$BUILD/tests/shm_node"
once PAPERS_TIMEOUT env PAPERS_TIMEOUT=soon papers run -n 3 "$BUILD/tests/shm_node"
once 'must be a time' papers run -n 3 papers barrier --timeout soon
once 'unknown option' papers run -n 3 papers-music --loud
once 'no box called' papers run -n 3 papers-music --box gipo
once TRACE_LIMIT env PAPERS_TRACE="$scratch/trace" PAPERS_TRACE_LIMIT=all papers run -n 3 "$BUILD/tests/shm_node"
once 'cannot write the trace' env PAPERS_TRACE="$scratch/absent/trace" papers run -n 3 "$BUILD/tests/shm_node"
once 'unknown option' mpiexec.mpich -n 3 papers mpi --fast true
once PAPERS_SPIN env PAPERS_SPIN=maybe mpiexec.mpich -n 3 papers barrier
once 'unknown option' papers run -n 2 sh -c '[ $PAPERS_RANK = 0 ] || papers barrier --fast'
done_testing
