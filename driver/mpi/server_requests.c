/* One-sided operations, from the caller's side: each is a request to the server, and its answer. */
#include "mpibox.h"

#include <stdlib.h>
#include <string.h>

struct mpibox_request {
    struct mpibox_request *next;
    const struct operation *operation;
    uint64_t ticket, result;
    int64_t sent_at, answered_at; /* local times, for a reading of the clock */
    bool answered;
    int status;
    uint64_t nodes[]; /* those in the way */
};

static size_t mask_bytes(const struct mpibox *box)
{
    return PAPERS_MASK_WORDS((size_t)box->size) * sizeof(uint64_t);
}

static struct mpibox_request **find(struct mpibox *box, const struct operation *operation)
{
    struct mpibox_request **place = &box->requests;
    while (*place && (*place)->operation != operation)
        place = &(*place)->next;
    return place;
}

static struct message wording_of(const struct operation *operation)
{
    struct message head = {.kind = MESSAGE_REQUEST, .request.kind = (int32_t)operation->kind};
    switch (operation->kind) {
    case OPERATION_CELL:
        head.request.op = operation->cell.op;
        head.request.index = operation->cell.index;
        head.request.operand = operation->cell.operand;
        head.request.expected = operation->cell.expected;
        break;
    case OPERATION_SIGNAL:
        head.request.op = (int32_t)operation->signal.code;
        head.request.operand = operation->signal.value;
        break;
    case OPERATION_SIGNAL_FLUSH:
        head.request.op = operation->living_only;
        head.request.operand = operation->acknowledged;
        break;
    case OPERATION_CLOCK:
        break;
    default:
        head.request.index = operation->cells.first;
        head.request.count = operation->cells.count;
    }
    return head;
}

void mpibox_request_send(struct mpibox *box, struct operation *operation)
{
    struct mpibox_request *request = calloc(1, sizeof *request + mask_bytes(box));
    if (!request) {
        mpibox_fail(box, PAPERS_ENOMEM, "out of memory");
        return;
    }
    struct message head = wording_of(operation);
    head.request.ticket = request->ticket = ++box->tickets;
    request->operation = operation;
    request->next = box->requests;
    box->requests = request;
    if (operation->kind == OPERATION_CLOCK)
        request->sent_at = clock_raw();
    mpibox_send(box, MPIBOX_SERVER, head, NULL, 0);
}

void mpibox_take_reply(struct mpibox *box, const struct message *head, const void *body,
                       size_t bytes)
{
    struct mpibox_request *request = box->requests;
    while (request && request->ticket != head->reply.ticket)
        request = request->next;
    if (!request)
        return;
    if (request->sent_at)
        request->answered_at = clock_raw();
    request->answered = true;
    request->status = head->reply.status;
    request->result = head->reply.result;
    if (bytes > 0)
        memcpy(request->nodes, body, bytes);
    /* A refusal is asked again, and must not keep the node awake. */
    if (request->status == 0)
        box->activity++;
}

void mpibox_request_forget(struct mpibox *box, const struct operation *operation)
{
    struct mpibox_request **place = find(box, operation);
    struct mpibox_request *request = *place;
    if (request)
        *place = request->next;
    free(request);
}

int mpibox_request_test(struct mpibox *box, struct operation *operation)
{
    if (operation->kind == OPERATION_CLOCK && box->first_reading_state == FIRST_READING_READY) {
        box->first_reading_state = FIRST_READING_USED;
        operation->reading = box->first_reading;
        mpibox_request_forget(box, operation);
        return 0;
    }
    const struct mpibox_request *request = *find(box, operation);
    if (!request || !request->answered)
        return PAPERS_PENDING;
    int status = request->status;
    operation->result = request->result;
    if (operation->kind == OPERATION_CLOCK)
        operation->reading = (struct clock_reading){.box_ns = (int64_t)request->result,
                                                    .earliest = request->sent_at,
                                                    .latest = request->answered_at};
    if (operation->kind == OPERATION_SIGNAL || operation->kind == OPERATION_SIGNAL_FLUSH)
        memcpy(box->laggards, request->nodes, mask_bytes(box));
    mpibox_request_forget(box, operation);

    if (status == PAPERS_PENDING)
        mpibox_request_send(box, operation);
    if (status == PAPERS_ELIMIT)
        return fault_set(status, "the box has no %d free cells in a row", operation->cells.count);
    if (status == PAPERS_EDEAD || status == PAPERS_ELEFT)
        return fault_gone(status, box->laggards, box->size);
    return status;
}

void mpibox_request_blame(struct mpibox *box, const struct operation *operation)
{
    bool held_up =
        (operation->kind == OPERATION_SIGNAL || operation->kind == OPERATION_SIGNAL_FLUSH) &&
        mask_count(box->laggards, box->size) > 0;
    for (int rank = 0; rank < box->size; rank++)
        if (held_up ? mask_has(box->laggards, rank) : rank == MPIBOX_SERVER)
            fault_blame(rank);
}
