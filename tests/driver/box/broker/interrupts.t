#!/bin/bash
# Ctrl-C and papers_interrupt() end waits on every box, and other signals do not.
# shellcheck source=tests/driver/box/broker/steps.sh
. tests/driver/box/broker/steps.sh

node=$BUILD/tests/interrupted

for box in shm emu emu/2 emu:usb/3 mpi; do
    check "$box: interrupted waits end, and the job goes on" job_finishes $box 3 "$node" job
done
check "which signals end a wait" job_finishes shm 2 "$node" others

export PAPERS_JOB=interrupts-$$ PAPERS_RANK=0 PAPERS_SIZE=2
cancelled() { expect "$1" 0 'interrupted by SIGINT' timeout 9 "$node" open; }

expect "Python gets its KeyboardInterrupt" 0 '^caught$' timeout 60 python3 -c '
import ctypes, os, signal, sys, threading, time
def press():
    while not os.path.exists(sys.argv[2]):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press).start()
try:
    ctypes.CDLL(sys.argv[1]).papers_open(ctypes.byref(ctypes.c_void_p()), None)
except KeyboardInterrupt:
    print("caught")' "$BUILD/lib/libpapers.so" "/dev/shm/papers-$UID-$PAPERS_JOB"
check "and leaves no segment" test ! -e "/dev/shm/papers-$UID-$PAPERS_JOB"

expect "while another process has the segment locked" 0 'interrupted by SIGINT' python3 -c '
import fcntl, os, subprocess, sys
fcntl.lockf(os.open(sys.argv[1], os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX, 1)
subprocess.call(sys.argv[2:])
os.unlink(sys.argv[1])' "/dev/shm/papers-$UID-$PAPERS_JOB" timeout 9 "$node" open

export PAPERS_BOX=emu
cancelled "while the emulator starts"
check "which then ends" eventually no_daemons

export PAPERS_SIZE=1
afresh
"$node" wait >/dev/null &
eventually test -e opened
stopped=$(daemons papers-broker)
kill -STOP "$stopped"
cancelled "with a broker that is stopped"
kill -CONT "$stopped"
stopped=$(daemons emulator.mjs)
kill -STOP "$stopped"
cancelled "with an emulator that is stopped"
kill -CONT "$stopped"
touch end
wait
check "nothing is left" eventually no_daemons
done_testing
