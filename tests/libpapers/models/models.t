#!/bin/bash
# limit: 600
# The programming models, each case as a job of its own. Settings:
#   MODELS_BOX     the box (shm)
#   MODELS_ROUNDS  how often a case repeats (300 on shm, else 3)
#   MODELS_CASES   a regular expression that picks cases (all that suit the box)
#   MODELS_NODE    another build of the node program, such as a sanitized one
. tests/tap.sh

box=${MODELS_BOX:-shm}
rounds=${MODELS_ROUNDS:-$([[ $box == shm ]] && echo 300 || echo 3)}
node=${MODELS_NODE:-$BUILD/tests/models_node}

# all_pass NODES COMMAND...: each node must say that it passed. One that is to die says so first.
all_pass() {
    local nodes=$1 options=()
    shift
    [[ $* == *-dead\ * ]] && options=(--keep-going)
    run timeout 120 papers run --box "$box" "${options[@]}" -n "$nodes" "$@"
    [[ $(grep -c '^rank [0-9]* passed$' <<<"$output") == "$nodes" ]] &&
        ! matches "$output" 'Sanitizer|runtime error' &&
        [[ $status == 0 || ${#options[@]} != 0 ]]
}

# The cases marked "shm" take too many operations for an emulator.
while read -r name nodes boxes description; do
    [[ $name =~ ${MODELS_CASES:-.} && ($boxes == all || $box == shm) ]] || continue
    command=("$node" "$name" "$rounds")
    [[ $name == shared-cxx ]] && command=("$BUILD/tests/shared_cxx")
    check "$name: $description" all_pass "$nodes" "${command[@]}" </dev/null
done <<'END'
shared-plain         3 all a shared object behaves as plain memory, at every length and alignment
shared-plain         1 shm and does so in a job of one node
shared-atomic        4 all long writes are atomic, and the copies end up alike
shared-threads       2 all threads may share an object
shared-torn          1 shm no thread reads half of a write
shared-order         3 all writes take one order on all nodes
shared-costs         2 all a write takes one signal for each 8 bytes, and a read takes none
shared-lock          3 all a lock and sync make a read-modify-write safe
shared-subgroups     4 all objects of subgroups disturb neither each other nor outsiders
shared-handler       3 all a signal handler may write
shared-blocked       1 all a write that finds no room fails whole, and can be tried again
shared-arguments     2 all bad arguments and sizes are refused
shared-most          2 shm the limit on objects is exact, and freeing one makes room
shared-cxx           3 all papers::shared<T> works from C++
crcw-rules           4 all common, arbitrary and priority writes
crcw-combining       3 all combining writes, with every operator
crcw-errors          3 all a conflict or a bad argument changes nothing
messages-pairs       3 all messages between all pairs arrive whole and in order
messages-full        2 all two nodes that overfill the box do not deadlock
messages-replies     2 all nor do handlers that overfill it, even at a barrier
messages-chains      3 all freeing a mailbox runs chains of active messages to their end
messages-matching    2 all tags, short buffers, timeouts and bad arguments
messages-dead        2 all a dead sender's messages arrive, and then an error
loop-covers          4 all each iteration is claimed once, in rising order
loop-dead            2 all a node that dies with a chunk is reported
lock-exclusion       4 all the lock excludes
lock-exclusion      12 shm and does so with more nodes than cores
lock-order           4 all the lock serves in order of arrival
lock-starvation      3 all the lock starves nobody
lock-wrap            4 shm the lock's counts wrap
lock-dead            3 all a holder's death reaches the waiters
lock-given-up        3 all a place that is given up hangs nobody
rwlock-exclusion     4 all a writer excludes readers and writers
rwlock-order         4 all readers share, and nobody overtakes
rwlock-writer        3 all readers cannot starve a writer
rwlock-reader        3 all writers cannot starve a reader
rwlock-dead          3 all a reader's death reaches the waiters
queue-delivers       4 all each item comes out once, in order, within the bound
queue-bounds         2 all a full or empty queue says so
queue-starvation     3 all the queue starves nobody
queue-dead           2 all a dead producer's items arrive, and then an error
group-lock-stack     4 all the barrier separates a stack's pushes from its pops
group-lock-exclusion 4 all parties exclude each other, and starve nobody
group-lock-order     4 all those who wait enter together, ahead of later comers
group-lock-dead      3 all a death reaches waiters inside and outside
control-stop         3 all any node stops and continues all
control-abort        3 all an abort ends barriers and stops, and is final
control-unseen       3 all freeing after an abort waits for nobody, even if it was not yet seen
control-dead         2 all a stopped node learns that the operator died
control-after-dead   3 all a death outside its group does not fail a stop
control-processes    3 all attached processes stop, continue and die
gang-turns           3 all two jobs take turns on the same nodes
gang-dead            2 all a death ends the gang, and leaves no child stopped
END

done_testing
