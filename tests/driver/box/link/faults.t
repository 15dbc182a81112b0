#!/bin/bash
# suite: link
# Faults on the wires of an emulated job. Each must end in the right answer or a clear error.
# limit: 600
# shellcheck source=tests/tap.sh
. tests/tap.sh

# Idle time, such as the wait for an unplugged port to be given up, need not take that long.
export PAPERS_EMU_PACE=50 PAPERS_TIMEOUT=120
# LINK_FAULT_STEP=1 tries every position, where the default tries a few.
step=${LINK_FAULT_STEP:-67}

# play NODES SCENE SCRIPT...
play() { run papers run --box emu -n "$1" "$BUILD/tests/link_faults" "${@:2}"; }

count() { grep -Ec -- "$1" <<<"$output"; }

# printed COUNT REGEX
printed() { [[ $status == 0 && $(count "$2") == "$1" ]]; }

# A break alone takes 49 us, so this shows that a fault did strike.
recovered() {
    local clean
    clean=$(sed -n '1s/^right us=\([0-9]*\).*/\1/p' <<<"$output")
    awk -F'[=:]' -v clean="$clean" '$2 > clean + 49 { found = 1 } END { exit !found }' <<<"$output"
}

# sweep NAME CABLE DIRECTION FAULT...: each fault, at each STEP-th change on the cable.
sweep() {
    local scripts=('run 1us') fault at first=1
    for fault in "${@:4}"; do
        for ((at = first; at < 400; at += step)); do
            scripts+=("on $2 $3 $at $fault")
        done
        first=$(((first + 10) % step + 1))
    done
    play 2 survive "${scripts[@]}"
    check "$1: ${#scripts[@]} runs give right answers" printed ${#scripts[@]} '^right'
    check "$1: the link had to recover" recovered
}

sweep "a flipped bit going up" node1 up 'flip node1 data' 'flip node1 strobe'
sweep "a flipped bit coming down" node1 down 'flip node1 reply' 'flip node1 attn'
sweep "a lost edge" node1 up 'drop node1 data' 'drop node1 strobe'
sweep "an extra edge" node1 up 'after 22ns pulse node1 data 20ns' 'pulse node1 strobe 300ns'
PAPERS_EMU_LAYOUT='l(l)' sweep "a flipped bit between boxes" box1 up 'flip box1 data' 'flip box1 attn'

play 2 survive 'run 1us' 'skew node1 data 8ns' 'skew node1 strobe 8ns' 'skew node1 arrive 2us' \
    'skew node1 release 2us' 'skew node1 strobe 120ns' 'skew node1 reply 120ns'
check "skew between lines gives right answers" printed 7 '^right'
check "some of that skew was more than the fastest pace can bear" recovered

play 2 survive 'on node1 up 9 freeze node1 1s' 'on node1 up 21 freeze node1 1s' \
    'on node1 up 70 freeze node1 30ms' 'on node1 down 30 freeze node1 1s'
check "a node may freeze in mid-frame" printed 4 '^right'

play 2 survive 'run 1us' 'on node1 up 50 unplug node1; after 2ms plug node1' \
    'garbage node1 up 100us 1' 'noise node1 up 3000 2' 'noise node1 down 500 3'
check "a loose plug, garbage and steady noise give right answers" printed 5 '^right'

# One node's break then begins just as the box answers its vote.
play 2 survive 'garbage node1 down 6us 3' 'garbage node0 down 6us 3' 'garbage node'{0,1}' down 6us '{4..11}
check "so does garbage coming down" printed 18 '^right'

# The box finds DATA low at a dozen looks in a row, with frames in between.
play 2 busy 'on node1 up 2 freeze node1 41ms'{,,}
check "a busy node is not taken for unplugged" printed 6 '^held'

PAPERS_EMU_LAYOUT='l(l)' play 2 survive 'drop box1 release' 'stuck box1 release '{0,1}
check "frames bring a child box the releases that its wire does not" printed 3 '^right'

pulses=()
for wire in data strobe arrive reply attn release; do
    pulses+=("pulse node1 $wire 30ns" "pulse node1 $wire 5us")
done
play 2 late "${pulses[@]}" 'pulse node1 arrive 30ns; pulse node1 strobe 30ns' 'unplug node1' \
    'open node1 arrive' 'open node1 strobe' 'pulse node0 release 5us' 'pulse node0 reply 5us'
check "no pulse on one wire, and no loose wire, releases a barrier early" printed 36 '^held'
PAPERS_EMU_LAYOUT='(l)l' play 2 late 'pulse box1 release 5us' 'pulse box1 reply 5us'
check "nor on the cable between boxes" printed 4 '^held'
lies=('pulse node1 arrive 5us' 'open node1 arrive' 'on node1 up 20 pulse node1 arrive 300ns')
play 2 busy "${lies[@]}"
check "nor does ARRIVE while its node writes frames" printed 6 '^held'
PAPERS_EMU_LAYOUT='(l()l)' play 2 busy "${lies[@]}"
check "nor on a child box" printed 6 '^held'
PAPERS_EMU_LAYOUT='l(ll)' play 3 busy 'pulse box1 release 1ms' 'pulse box1 arrive 1ms'
check "nor does one wire between boxes, while they exchange frames" printed 4 '^held'

PAPERS_EMU_COST=libgpiod play 4 posted 'run 1us'
check "frames do not starve a posted barrier" printed 4 '^increments=.?.$'

knocks=$(printf 'after %dms pulse box1 arrive 30ms;' {0..240..60})
PAPERS_EMU_LAYOUT='()ll' play 2 survive "off box1; $knocks freeze node1 300ms" 'run 1us'
check "a wire test on a spare port does not disturb the job" printed 2 '^right'

# faked VICTIM: the one error that such noise may end in.
faked() {
    matches "$output" "^rank $1: noise on a cable has faked" &&
        matches "$output" "^rank $((1 - $1)): rank $1 died" && ended_with 0 'the next job works'
}
held_or_faked() { faked "$1" || { printed 2 'no error' && ! matches "$output" 'left early'; }; }

twice='pulse node1 arrive 5us; pulse node1 strobe 5us'
play 2 fooled "$twice"
check "two wires that fake two arrivals end the job with an error" faked 1
PAPERS_EMU_LAYOUT='l(l)' play 2 fooled "$twice"
check "and so they do on a child box" faked 1
play 2 fooled 'pulse node0 release 5us; pulse node0 reply 5us'
check "as do two that fake a release" faked 0

# Barriers are 1 ms apart, and two nodes check their counts at the first 16th one after 50 ms.
soon_faked() { faked "$1" && matches "$output" "^rank $1 made barriers=[0-7]?[0-9]$"; }
play 2 looping "$twice"
check "a loop of barriers soon finds that it is behind" soon_faked 1
play 2 looping 'pulse node0 release 5us; pulse node0 reply 5us'
check "or ahead" soon_faked 0
PAPERS_EMU_LAYOUT='l(l)' play 2 looping "$twice"
check "on a child box too" soon_faked 1
PAPERS_EMU_LAYOUT='l(l)' play 2 looping 'run 1us'
check "and those checks raise no false alarm" printed 2 'no error'
play 2 afterwards 'run 1s'
check "a short job makes none, however old the clock is" printed 2 '^writes=150$'

fakes=0
for seed in 1 2 3 6; do
    play 2 fooled "garbage node1 up 50us $seed"
    check "garbage $seed from a late node: the barrier holds, or the job is told" held_or_faked 1
    faked 1 && fakes=$((fakes + 1))
done
check "some of that garbage faked an arrival, and some did not" test $((fakes % 4)) != 0

play 3 bystander 'run 1us' 'garbage node2 up 900us 4'
unhindered() {
    [[ $status == 0 ]] &&
        awk -F'[=:]' 'NR == 1 { quiet = $2 } END { exit !(NR == 2 && $2 < 2 * quiet) }' <<<"$output"
}
check "garbage from one port does not stall a group that it is not in" unhindered

# fails NAME SCRIPT FIRST-NODE'S-ERROR LAST-NODE'S-ERROR
fails() {
    play 2 fatal "$2"
    check "$1: the first node is told" matches "$output" "^rank 0: .*($3)"
    check "$1: the last node is told" matches "$output" "^rank 1: .*($4)"
    check "$1: the next job works" ended_with 0 'the next job works'
}

fails "a cable is pulled" 'on node1 up 200 unplug node1' 'rank 1' 'no box is on the cable'
fails "ARRIVE loses an edge" 'on node1 up 200 drop node1 arrive' 'rank 1' 'lost touch'
bursts=$(printf 'after %dms garbage node1 up 30us 3;' {20..2160..20})
fails "garbage keeps coming" "freeze node1 2500ms;$bursts" 'rank 1' 'lost touch'
fails "DATA sticks" 'on node1 up 200 stuck node1 data 1' 'rank 1' 'cannot be reached'
fails "the box is reset" 'on node1 up 200 reset box0' 'was reset' 'was reset'
export PAPERS_EMU_LAYOUT='l(l)'
fails "a child box is reset" 'on node1 up 200 reset box1' 'rank 1' 'was reset'
fails "the root box is reset" 'on node1 up 200 reset box0' 'was reset' 'parent'
fails "DATA sticks between boxes" 'on node1 up 200 stuck box1 data 1' 'rank 1' 'parent'
fails "the cable between boxes is pulled" 'on node1 up 200 unplug box1' 'rank 1' 'parent'

done_testing
