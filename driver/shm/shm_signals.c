/*
 * Parallel signals. A sender fills in its own outbox, then claims the ring's next place with one
 * compare-and-swap. So the ring never has a hole, wherever a sender is stopped or killed.
 */
#include "shm.h"

/* A place in the ring holds (sequence + 1) * SHM_MAX_NODES + sender. */
static uint64_t count_in(uint64_t entry)
{
    return entry / SHM_MAX_NODES;
}

static uint64_t acknowledged_by(const struct shm_box *box, int rank)
{
    /* Pairs with the release below: that node has finished reading those outbox entries. */
    return atomic_load_explicit(&box->segment->nodes[rank].acknowledged, memory_order_acquire);
}

static uint64_t acknowledged_by_all(const struct shm_box *box)
{
    uint64_t least = UINT64_MAX;
    for (int rank = 0; rank < box->size; rank++) {
        uint64_t count = acknowledged_by(box, rank);
        if (count < least && !state_is_gone(node_state(box->segment, rank)))
            least = count;
    }
    return least;
}

static int append(struct shm_box *box, struct operation *operation)
{
    struct segment *segment = box->segment;
    struct node_record *me = &segment->nodes[box->rank];
    if (box->next_signal < acknowledged_by(box, box->rank))
        box->next_signal = acknowledged_by(box, box->rank);

    for (;; box->next_signal++) {
        uint64_t sequence = box->next_signal;
        size_t place = sequence % SHM_SIGNALS;
        uint64_t entry = atomic_load(&segment->signal_ring[place]);
        if (count_in(entry) > sequence)
            continue;
        if (sequence >= box->signal_room)
            box->signal_room = acknowledged_by_all(box) + SHM_SIGNALS;
        if (sequence >= box->signal_room)
            return PAPERS_EBUSY;

        atomic_store_explicit(&me->outbox[place].code, operation->signal.code,
                              memory_order_relaxed);
        atomic_store_explicit(&me->outbox[place].value, operation->signal.value,
                              memory_order_relaxed);
        if (atomic_compare_exchange_strong(&segment->signal_ring[place], &entry,
                                           (sequence + 1) * SHM_MAX_NODES + (uint64_t)box->rank)) {
            operation->result = box->next_signal++;
            return 0;
        }
    }
}

int shm_signal_send(struct shm_box *box, struct operation *operation)
{
    pthread_mutex_lock(&box->lock);
    int status = append(box, operation);
    pthread_mutex_unlock(&box->lock);
    /* A sender that only tries never idles, and the window may be full because of a dead node. */
    if (status == PAPERS_EBUSY)
        presence_check_liveness(box);
    if (status == 0 && has_sleepers(box->segment, CHANNEL_SIGNALS))
        futex_wake(box->segment, CHANNEL_SIGNALS);
    return status;
}

int shm_signal_peek(struct box *base, uint64_t sequence, papers_signal_t *signal)
{
    struct segment *segment = ((struct shm_box *)base)->segment;
    size_t place = sequence % SHM_SIGNALS;
    uint64_t entry = atomic_load(&segment->signal_ring[place]);
    if (count_in(entry) != sequence + 1)
        return PAPERS_PENDING;
    signal->sequence = sequence;
    signal->sender = (int)(entry % SHM_MAX_NODES);
    struct node_record *sender = &segment->nodes[signal->sender];
    signal->code = atomic_load_explicit(&sender->outbox[place].code, memory_order_relaxed);
    signal->value = atomic_load_explicit(&sender->outbox[place].value, memory_order_relaxed);
    return 0;
}

void shm_signal_acknowledge(struct box *base, uint64_t count)
{
    struct shm_box *box = (struct shm_box *)base;
    atomic_store_explicit(&box->segment->nodes[box->rank].acknowledged, count,
                          memory_order_release);
    if (has_sleepers(box->segment, CHANNEL_ACKNOWLEDGEMENTS))
        futex_wake(box->segment, CHANNEL_ACKNOWLEDGEMENTS);
}

int shm_signal_flush(struct shm_box *box, const struct operation *flush)
{
    struct absentees absentees = {0};
    bool awaited = false;
    for (int rank = 0; rank < box->size; rank++) {
        enum node_state state = node_state(box->segment, rank);
        bool excused = rank == box->rank || (flush->living_only && state_is_gone(state));
        if (!excused && acknowledged_by(box, rank) < flush->acknowledged) {
            absentees_add(&absentees, rank, state_code(state));
            awaited = true;
        }
    }
    return awaited ? absentees_verdict(&absentees) : 0;
}

void shm_signal_blame(struct shm_box *box, const struct operation *operation)
{
    bool flushing = operation->kind == OPERATION_SIGNAL_FLUSH;
    uint64_t needed = flushing ? operation->acknowledged : acknowledged_by_all(box) + 1;
    for (int rank = 0; rank < box->size; rank++)
        if (acknowledged_by(box, rank) < needed && !(flushing && rank == box->rank) &&
            !state_is_gone(node_state(box->segment, rank)))
            fault_blame(rank);
}
