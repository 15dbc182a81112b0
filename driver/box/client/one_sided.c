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

static struct request_queue *queue_for(struct client *c, const struct operation *operation)
{
    return operation->kind == OPERATION_SIGNAL ? &c->signals : &c->cells;
}

/* An old value is guessed to be as long as the operand. */
static void send_cell(struct client *c, int op, int cell, uint64_t operand, uint64_t expected)
{
    struct msg_cell message = {MSG_CELL, (uint8_t)op, (uint16_t)cell, operand, expected};
    client_ask(c, &message, cell_message_length((unsigned)op, operand),
               VALUE_HEAD + trimmed_length(operand));
}

static void ask_next(struct client *c, struct request_queue *queue)
{
    const struct operation *o = queue->first;

    if (!o || queue->asked)
        return;
    queue->asked = true;
    client_charge(c, FOR_ONE_SIDED);
    if (o->kind == OPERATION_CELL) {
        send_cell(c, o->cell.op, o->cell.index, o->cell.operand, o->cell.expected);
    } else if (o->kind == OPERATION_CELLS_ALLOC) {
        send_cell(c, CELL_ALLOCATE, 0, (uint64_t)o->cells.count, 0);
    } else if (o->kind == OPERATION_CELLS_FREE) {
        send_cell(c, CELL_RELEASE, o->cells.first, (uint64_t)o->cells.count, 0);
    } else {
        c->own_signal = (struct msg_signal){MSG_SIGNAL, (uint16_t)c->job.base.rank, o->signal.code,
                                            o->signal.value};
        struct msg_raise raise = {MSG_RAISE, o->signal.code, o->signal.value};
        client_send(c, &raise, RAISE_HEAD + trimmed_length(raise.value));
    }
}

void client_start_one_sided(struct client *c, struct operation *operation)
{
    struct request_queue *queue = queue_for(c, operation);

    operation->scratch[STATUS] = PAPERS_PENDING;
    if (operation->kind == OPERATION_SIGNAL_FLUSH) {
        if (c->others_acknowledged < operation->acknowledged)
            client_send(c, &(uint8_t){MSG_WATCH}, 1);
        return;
    }
    if (c->phase == PHASE_FAILED || operation->kind == OPERATION_CLOCK)
        return;

    struct operation *last = queue->first;
    while (last && next_of(last))
        last = next_of(last);
    set_next(operation, NULL);
    if (last)
        set_next(last, operation);
    else
        queue->first = operation;
    ask_next(c, queue);
}

void client_cancel(struct box_group *job, struct operation *operation)
{
    struct client *c = (struct client *)job->box;
    struct request_queue *queue = queue_for(c, operation);

    client_lock(c);
    /* After a failure the queues are never looked at again, and may name what is gone. */
    if (c->phase != PHASE_FAILED && queue->first == operation) {
        queue->abandoned = true;
        queue->first = next_of(operation);
    } else if (c->phase != PHASE_FAILED) {
        for (struct operation *each = queue->first; each; each = next_of(each))
            if (next_of(each) == operation)
                set_next(each, next_of(operation));
    }
    client_unlock(c);
}

static bool answer(struct client *c, struct request_queue *queue, int status, uint64_t result)
{
    if (!queue->asked)
        return false;
    if (!queue->abandoned) {
        queue->first->result = result;
        queue->first->scratch[STATUS] = (uint64_t)status;
        queue->first = next_of(queue->first);
    }
    queue->asked = false;
    queue->abandoned = false;
    ask_next(c, queue);
    return true;
}

bool client_on_value(struct client *c, const void *message, size_t length)
{
    const uint8_t *value = (const uint8_t *)message + VALUE_HEAD;
    return answer(c, &c->cells, 0, trimmed_value(value, (unsigned)length - VALUE_HEAD));
}

bool client_on_signal(struct client *c, const void *message, size_t length)
{
    const struct msg_signal *signal = message;
    uint64_t sequence = c->signal_count++;
    uint64_t value =
        trimmed_value((const uint8_t *)message + SIGNAL_HEAD, (unsigned)length - SIGNAL_HEAD);

    c->signal[sequence % PROTOCOL_SIGNAL_WINDOW] =
        (papers_signal_t){sequence, value, signal->code, signal->rank};
    if (signal->rank == c->job.base.rank)
        return answer(c, &c->signals, 0, sequence);
    return signal->rank < c->job.base.size;
}

bool client_on_sent(struct client *c, const void *message, size_t length)
{
    (void)message, (void)length;
    return c->signals.asked && client_on_signal(c, &c->own_signal, sizeof c->own_signal);
}

bool client_on_busy(struct client *c, const void *message, size_t length)
{
    (void)message, (void)length;
    return answer(c, &c->signals, PAPERS_EBUSY, 0);
}

void client_signal_acknowledge(struct box *box, uint64_t count)
{
    struct client *c = (struct client *)box;

    client_lock(c);
    if (count == c->acknowledged + 1)
        client_send(c, &(uint8_t){MSG_ACK_NEXT}, 1);
    else
        client_send(c, &(struct msg_number){MSG_ACK, (uint16_t)count}, sizeof(struct msg_number));
    c->acknowledged = count;
    client_unlock(c);
}

bool client_on_acked(struct client *c, const void *message, size_t length)
{
    const struct msg_acked *acked = message;
    uint64_t others =
        client_widen(c, acked->holder == c->job.base.rank ? acked->second : acked->least);

    (void)length;
    if (others > c->others_acknowledged)
        c->others_acknowledged = others;
    return true;
}

static int flush_outcome(const struct client *c, const struct operation *flush)
{
    uint64_t target = flush->acknowledged;
    bool may_fail = c->gone > 0 && !flush->living_only;

    if (may_fail) {
        struct absentees absentees = {0};
        for (int rank = 0; rank < c->job.base.size; rank++)
            if (c->departure[rank].acknowledged < target)
                absentees_add(&absentees, rank, member_status_code(c->departure[rank].status));
        if (absentees.code)
            return absentees_verdict(&absentees);
    }
    bool alone = c->gone == c->job.base.size - 1;
    return alone || c->others_acknowledged >= target ? 0 : PAPERS_PENDING;
}

int client_one_sided_outcome(struct client *c, struct operation *operation)
{
    int status = (int)operation->scratch[STATUS];

    if (operation->kind == OPERATION_CLOCK && status == PAPERS_PENDING &&
        c->phase != PHASE_FAILED) {
        status = c->transport->ops->read_clock(c->transport, &operation->reading);
        if (client_checked(c, status) == 0)
            operation->scratch[STATUS] = 0;
        return status ? PAPERS_PENDING : 0;
    }
    if (operation->kind == OPERATION_SIGNAL_FLUSH)
        return flush_outcome(c, operation);
    if (status == 0 && operation->kind == OPERATION_CELLS_ALLOC && operation->result == UINT64_MAX)
        return fault_set(PAPERS_ELIMIT, "the box has no %d free cells in a row, of its %d",
                         operation->cells.count, PROTOCOL_CELLS);
    return status;
}
