#!/bin/bash
# limit: 400
# papers monitor and papers list, on the virtual box and the emulator.
. tests/tap.sh
. tests/cli/bringup/common.sh

job=monitor-$$
expect 'with no job, a look fails and says so' 1 "no job called \"$job\"" \
    papers monitor --once --box shm --job "$job"
expect 'but the list is only empty' 0 'shm: the virtual box' papers list --box shm --job "$job"
act wrzsw 0 shm
act wrzsw 2 shm
watch 'a forming job waits for those who have not joined' shm '5 nodes, forming' \
    "$(row red 'rank 0' 'waits for ranks 1, 3, 4')" "$(row dark 'rank 1' 'has not joined')"
for rank in 1 3 4; do act wrzsw $rank shm; done
watch 'it tells waiting, running, asleep and stopped apart' shm \
    "$(row red 'rank 0' 'waits for ranks 1-3')" "$(row green 'rank 1' running)" \
    "$(row orange 'rank 2' asleep)" "$(row orange 'rank 3' stopped)" \
    "$(row red 'rank 4' 'waits for ranks 1-3')"
watch 'it gives the shares of time, and the slowest' shm \
    '^  0 calls/s; 40% of the time waiting; slowest: rank 1 and 2 more$' \
    'rank 0 .* 100% +0%  waits' 'rank 2 .* 0% +100%  asleep'
expect 'the list names the processes' 0 "rank 0 +process ${actors[0]} +waits" papers list --job "$job"
strace -o "$scratch/calls" papers monitor --once --box shm --job "$job" >/dev/null
output=$(<"$scratch/calls")
only_reads() {
    says "$job\", O_RDONLY" 'PROT_READ, MAP_SHARED' && ! says 'WRITE, MAP_SHARED|SETLK|WAKE_BITSET'
}
check 'it writes nothing to the job, and takes no lock' only_reads
end_actors

cast pzzpq shm
watch 'in a subgroup a node waits only for its members' shm \
    "$(row red 'rank 0' 'waits for rank 1')" "$(row red 'rank 3' 'waits for rank 2')" \
    "$(row dark 'rank 4' 'has left')"
kill -9 "${actors[2]}" && wait "${actors[2]}" 2>/dev/null
watch 'a killed node is purple' shm "$(row purple 'rank 2' died)"
end_actors

job=$'odd \e[2J/name-'$$
cast bb shm
watch "rounds are counted, and a job's name cannot steer the terminal" shm \
    "^shm, job odd \\?\\[2J/name-$$: " 'rank 0 +process [0-9]+ +[1-9][0-9]{2,} '

terminal=(tmux -S "$scratch/tmux" -f /dev/null)
on_screen() { run "${terminal[@]}" capture-pane -e -p && says "$@"; }
PAPERS_JOB=$job NO_COLOR='' "${terminal[@]}" new-session -d -x 80 -y 24 \
    'stty -g; TERM=screen-256color papers monitor --box shm; echo "status $?"; stty -g; sleep 60'
check 'on a terminal it shows a live rate' eventually on_screen '[1-9][0-9.]*[kM]? calls/s' 'q quits'
kill -STOP "${actors[1]}"
check 'and follows the job in colour' eventually on_screen '38;5;208m.*rank 1 .*stopped' \
    '48;5;33m.*48;5;196m.*48;5;208m' 'slowest: rank 1'
"${terminal[@]}" resize-window -x 30 -y 6
"${terminal[@]}" send-keys ' ' ' '
check 'in a small window, space turns the pages' eventually on_screen '38;5;208m.*rank 1'
"${terminal[@]}" resize-window -x 80 -y 24
"${terminal[@]}" send-keys c
check 'c shows the counters' eventually on_screen 'rounds +groups +signals' 'orange +rank 1 +process'
"${terminal[@]}" send-keys q
is_restored() { on_screen 'status 0' && [[ $(grep -E '^[0-9a-f:]{20}' <<<"$output" | uniq -c) == *' 2 '* ]]; }
check 'q ends it, and restores the terminal' eventually is_restored
for command in 'TERM=dumb papers' 'TERM=unknown papers' "$BUILD/tests/papers-no-readers"; do
    "${terminal[@]}" new-window "$command monitor --box shm --job '$job' --interval 10"
    check "with no full screen it prints lines: ${command##*/}" eventually on_screen 'orange +rank 1 +process'
done
"${terminal[@]}" kill-server
end_actors

job=emulated-$$
expect 'it starts no emulator' 1 'emu: no job called' papers monitor --once --box emu --job "$job"

# Each user has a folder of emulators, so this one sees none of the other tests'.
apart=(unshare --user --map-user=$((1000000 + $$)))
expect 'the list tries the firmware in one' 0 "firmware $(papers --version | cut -d' ' -f2), .*no job" \
    "${apart[@]}" papers list --box emu
for name in '' a/b; do
    "${apart[@]}" papers run --box emu ${name:+--job "$name"} -n 2 "$BUILD/tests/actor" wz &
    actors+=($!)
done
finds_both() {
    run "${apart[@]}" papers monitor --once --box emu
    says '^emu, box 0 of job run-.*a job of 2 nodes' '^emu, box 0 of job a\?b: .*a job of 2 nodes'
}
check 'with no --job, the monitor finds every emulated job' patiently finds_both
expect 'and papers emu names them' 1 'no emulator .*--job takes.* run-' "${apart[@]}" papers emu report
expect 'and reaches one' 0 '^0$' "${apart[@]}" papers emu --job a/b get node1.box
end_actors

cast wsw emu
watch 'the box says who holds up its barrier' emu 'a job of 3 nodes' \
    "$(row red 'port 0 +rank 0' 'waits for rank 1')" "$(row red 'port 2' 'waits for rank 1')" \
    "$(row orange 'port 1 +rank 1' 'stopped or asleep')" '^  dark +port 3 +- ' \
    '^  0 calls/s; 67% of the time waiting; slowest: rank 1$'
end_actors

job=tree-$$
PAPERS_EMU_LAYOUT='l(l)u' cast zaa emu
watch 'and in a tree, which way to look' emu:hid 'box 1: ' "$(row red USB 'waits for rank 0')" \
    "$(row red 'port 0 +rank 1' 'waits for the parent box')" 'uplink +the parent box'
end_actors

expect 'a bad interval is refused' 2 'time above 0' papers monitor --interval 0
done_testing
