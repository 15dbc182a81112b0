#!/bin/bash
# limit: 400
# papers doctor, on the emulator. every-wire.t and survey.t have more faults.
. tests/tap.sh
. tests/cli/bringup/common.sh

unset PAPERS_PACE
is_healthy() { [[ $status == 0 ]] && ! matches "$output" FAULT && says 'No fault found' "$@"; }
version=$(papers --version | cut -d' ' -f2)

examine_emu ''
check 'a sound cable passes' is_healthy 'ok +RELEASE +header pin 22' "firmware is $version" \
    'ok +the link clocks at up to 31.2 MHz to the box, and 22.7 MHz back' 'no error in 8 round trips'
for box in emu:usb emu:hid; do
    examine_emu '' $box
    check "so does $box" is_healthy 'no error in 8 round trips, of [1-9][0-9]* emulated us'
done
LC_ALL=C sed "s/${version//./\\.}/${version//[0-9]/9}/" "$BUILD/firmware/papers.uf2" >"$scratch/other.uf2"
PAPERS_EMU_FIRMWARE=$scratch/other.uf2 examine_emu '' emu:usb
check 'firmware of another release is noted' is_healthy 'note +the firmware is 9' 'cure: .*papers flash'

examine_emu 'open node0 mosi; stuck node0 attn 1'
check 'it names one fault each way at once' finds "$(finding 'open - mosi')" "$(finding 'stuck - attn 1')"
check "with the way to the Pico's pin" says 'cure: join header pin 19 .* cable pin [0-9]+, .* GP2, 5, 8 or 11'
examine_emu 'unplug node0'
check 'no cable is no box' finds 'no box answers'

examine_emu 'slow node0 60ns'
check 'a slow cable works, at a lower rate' is_healthy 'and ([0-9]|1[0-5])(\.[0-9]+)? MHz back'
PAPERS_PACE=fast examine_emu ''
check 'a bad pace is named' finds 'PAPERS_PACE is "fast"'

expect 'the virtual box passes' 0 'ok +/dev/shm has room|note +/dev/shm' papers doctor --box shm
run env PAPERS_SIZE=2 PAPERS_RANK=2 papers doctor --box shm
check 'a bad setting is a fault' finds 'rank 2 is outside'
job=doctor-$$
cast sz shm
names_stopped() { run env PAPERS_JOB="$job" papers doctor --box shm && says "kill -CONT ${actors[0]}"; }
check 'a stopped node is named' eventually names_stopped
end_actors
expect 'a box that is not there is a fault' 1 'FAULT +no box with the serial number NONE' \
    papers doctor --box usb:NONE
expect 'an unknown box is refused' 2 'no box called "nope"' papers doctor --box nope
expect 'so is a count of no rounds' 2 'whole number from 1' papers doctor --rounds 0
done_testing
