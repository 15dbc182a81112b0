/* What a node does alone: cell operations, signals, and waiting for acknowledgements. */
#include "client.h"

#include "engine/mask.h"

#include <string.h>

/* An operation's scratch words. */
enum { STATUS, NEXT };

static struct operation *next_of(const struct operation *operation)
{
    struct operation *next;
    memcpy(&next, &operation->scratch[NEXT], sizeof next);
    return next;
}

static void set_next(struct operation *operation, struct operation *next)
{
    memcpy(&operation->scratch[NEXT], &next, sizeof next);
}

static struct lane *lane_for(struct wire *w, const struct operation *operation)
{
    return operation->kind == OPERATION_SIGNAL ? &w->signals : &w->cells;
}

static void send_cell(struct wire *w, int op, int cell, uint64_t operand, uint64_t expected)
{
    struct msg_cell message = {MSG_CELL, (uint8_t)op, (uint16_t)cell, operand, expected};
    wire_note_request(w);
    wire_send(w, &message, cell_message_length((unsigned)op, operand));
}

static void ask_next(struct wire *w, struct lane *lane)
{
    const struct operation *o = lane->first;

    if (!o || lane->asked)
        return;
    lane->asked = true;
    if (o->kind == OPERATION_CELL) {
        send_cell(w, o->cell.op, o->cell.index, o->cell.operand, o->cell.expected);
    } else if (o->kind == OPERATION_CELLS_ALLOC) {
        send_cell(w, CELL_ALLOCATE, 0, (uint64_t)o->cells.count, 0);
    } else if (o->kind == OPERATION_CELLS_FREE) {
        send_cell(w, CELL_RELEASE, o->cells.first, (uint64_t)o->cells.count, 0);
    } else {
        w->own_signal = (struct msg_signal){MSG_SIGNAL, (uint16_t)w->job.base.rank, o->signal.code,
                                            o->signal.value};
        struct msg_raise raise = {MSG_RAISE, o->signal.code, o->signal.value};
        wire_send(w, &raise, RAISE_HEAD + trimmed_length(raise.value));
    }
}

void wire_start_one_sided(struct wire *w, struct operation *operation)
{
    struct lane *lane = lane_for(w, operation);

    operation->scratch[STATUS] = PAPERS_PENDING;
    if (operation->kind == OPERATION_SIGNAL_FLUSH) {
        if (w->others_acknowledged < operation->acknowledged)
            wire_send(w, &(uint8_t){MSG_WATCH}, 1);
        return;
    }
    if (w->phase == PHASE_FAILED)
        return;

    struct operation *last = lane->first;
    while (last && next_of(last))
        last = next_of(last);
    set_next(operation, NULL);
    if (last)
        set_next(last, operation);
    else
        lane->first = operation;
    ask_next(w, lane);
}

void wire_cancel(struct box_group *job, struct operation *operation)
{
    struct wire *w = (struct wire *)job->box;
    struct lane *lane = lane_for(w, operation);

    wire_lock(w);
    /* After a failure the lanes are never looked at again, and may name what is gone. */
    if (w->phase != PHASE_FAILED && lane->first == operation) {
        lane->abandoned = true;
        lane->first = next_of(operation);
    } else if (w->phase != PHASE_FAILED) {
        for (struct operation *each = lane->first; each; each = next_of(each))
            if (next_of(each) == operation)
                set_next(each, next_of(operation));
    }
    wire_unlock(w);
}

static bool answer(struct wire *w, struct lane *lane, int status, uint64_t result)
{
    if (!lane->asked)
        return false;
    if (!lane->abandoned) {
        lane->first->result = result;
        lane->first->scratch[STATUS] = (uint64_t)status;
        lane->first = next_of(lane->first);
    }
    lane->asked = false;
    lane->abandoned = false;
    ask_next(w, lane);
    return true;
}

bool wire_on_value(struct wire *w, const void *message, size_t length)
{
    const uint8_t *value = (const uint8_t *)message + VALUE_HEAD;
    return answer(w, &w->cells, 0, trimmed_value(value, (unsigned)length - VALUE_HEAD));
}

bool wire_on_signal(struct wire *w, const void *message, size_t length)
{
    const struct msg_signal *signal = message;
    uint64_t sequence = w->signal_count++;
    uint64_t value =
        trimmed_value((const uint8_t *)message + SIGNAL_HEAD, (unsigned)length - SIGNAL_HEAD);

    w->signal[sequence % PROTOCOL_SIGNAL_WINDOW] =
        (papers_signal_t){sequence, value, signal->code, signal->rank};
    if (signal->rank == w->job.base.rank)
        return answer(w, &w->signals, 0, sequence);
    return signal->rank < w->job.base.size;
}

bool wire_on_sent(struct wire *w, const void *message, size_t length)
{
    (void)message, (void)length;
    return w->signals.asked && wire_on_signal(w, &w->own_signal, sizeof w->own_signal);
}

bool wire_on_busy(struct wire *w, const void *message, size_t length)
{
    (void)message, (void)length;
    return answer(w, &w->signals, PAPERS_EBUSY, 0);
}

void wire_signal_acknowledge(struct box *box, uint64_t count)
{
    struct wire *w = (struct wire *)box;

    wire_lock(w);
    if (count == w->acknowledged + 1)
        wire_send(w, &(uint8_t){MSG_ACK_NEXT}, 1);
    else
        wire_send(w, &(struct msg_number){MSG_ACK, (uint16_t)count}, sizeof(struct msg_number));
    w->acknowledged = count;
    wire_unlock(w);
}

bool wire_on_acked(struct wire *w, const void *message, size_t length)
{
    const struct msg_acked *acked = message;
    uint64_t others =
        wire_widen(w, acked->holder == w->job.base.rank ? acked->second : acked->least);

    (void)length;
    if (others > w->others_acknowledged)
        w->others_acknowledged = others;
    return true;
}

static int flush_outcome(const struct wire *w, uint64_t target)
{
    for (unsigned fate = FATE_DEAD; w->gone > 0 && fate >= FATE_LEFT; fate--) {
        uint64_t deaf[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
        for (int rank = 0; rank < w->job.base.size; rank++)
            if (w->departure[rank].fate == fate && w->departure[rank].acknowledged < target)
                mask_add(deaf, rank);
        if (mask_count(deaf, w->job.base.size) > 0)
            return fault_gone(fate_code(fate), deaf, w->job.base.size);
    }
    bool alone = w->gone == w->job.base.size - 1;
    return alone || w->others_acknowledged >= target ? 0 : PAPERS_PENDING;
}

int wire_one_sided_outcome(struct wire *w, const struct operation *operation)
{
    int status = (int)operation->scratch[STATUS];

    if (operation->kind == OPERATION_SIGNAL_FLUSH)
        return flush_outcome(w, operation->acknowledged);
    if (status == 0 && operation->kind == OPERATION_CELLS_ALLOC && operation->result == UINT64_MAX)
        return fault_set(PAPERS_ELIMIT, "the box has no %d free cells in a row, of its %d",
                         operation->cells.count, PROTOCOL_CELLS);
    return status;
}
