/* Rank 0's second job: it keeps the cells and the clock, and puts the signals in one order. */
#include "mpibox.h"

#include <string.h>

struct verdict {
    int status;
    uint64_t result;
    uint64_t *nodes; /* those in the way */
};

static void apply_to_cell(struct mpibox_server *server, const struct message *head,
                          struct verdict *verdict)
{
    uint64_t *cell = &server->cells[head->request.index];
    verdict->result = *cell;
    *cell = cell_apply(head->request.op, *cell, head->request.operand, head->request.expected);
}

static void claim_cells(struct mpibox_server *server, int count, struct verdict *verdict)
{
    int first = cells_claim(server->taken, MPIBOX_CELLS, count);
    if (first < 0) {
        verdict->status = PAPERS_ELIMIT;
        return;
    }
    memset(&server->cells[first], 0, (size_t)count * sizeof server->cells[0]);
    verdict->result = (uint64_t)first;
}

static bool window_is_full(const struct mpibox *box, uint64_t *laggards)
{
    bool full = false;
    for (int rank = 0; rank < box->size; rank++) {
        const struct mpibox_peer *peer = &box->peers[rank];
        if (!peer->departure && box->signal_count - peer->acknowledged >= MPIBOX_WINDOW) {
            mask_add(laggards, rank);
            full = true;
        }
    }
    return full;
}

static void relay_signal(struct mpibox *box, int sender, const struct message *head,
                         struct verdict *verdict)
{
    if (window_is_full(box, verdict->nodes)) {
        verdict->status = PAPERS_EBUSY;
        return;
    }
    verdict->result = box->signal_count;
    struct message signal = {.kind = MESSAGE_SIGNAL,
                             .signal = {head->request.operand, (uint32_t)head->request.op, sender}};
    for (int rank = 0; rank < box->size; rank++)
        if (rank == MPIBOX_SERVER || !box->peers[rank].departure)
            mpibox_send(box, rank, signal, NULL, 0);
}

/* Those that have gone are named in place of the slow. */
static void check_flush(const struct mpibox *box, int asker, const struct message *head,
                        struct verdict *verdict)
{
    uint64_t count = head->request.operand;
    bool living_only = head->request.op;
    struct absentees absentees = {0};
    for (int rank = 0; rank < box->size; rank++) {
        const struct mpibox_peer *peer = &box->peers[rank];
        if (rank == asker || peer->acknowledged >= count || (living_only && peer->departure))
            continue;
        absentees_add(&absentees, rank, peer->departure);
        mask_add(verdict->nodes, rank);
        verdict->status = PAPERS_PENDING;
    }
    if (absentees.code) {
        verdict->status = absentees.code;
        memcpy(verdict->nodes, absentees.job_ranks, sizeof absentees.job_ranks);
    }
}

void mpibox_server_reply(struct mpibox *box, int source, const struct message *head)
{
    uint64_t nodes[MPIBOX_MASK_WORDS];
    mask_empty(nodes, box->size);
    struct verdict verdict = {.nodes = nodes};
    switch (head->request.kind) {
    case OPERATION_CELL:
        apply_to_cell(box->server, head, &verdict);
        break;
    case OPERATION_CELLS_ALLOC:
        claim_cells(box->server, head->request.count, &verdict);
        break;
    case OPERATION_CELLS_FREE:
        cells_release(box->server->taken, head->request.index, head->request.count);
        break;
    case OPERATION_CLOCK:
        verdict.result = (uint64_t)clock_raw();
        break;
    case OPERATION_SIGNAL:
        relay_signal(box, source, head, &verdict);
        break;
    default:
        check_flush(box, source, head, &verdict);
    }
    if (verdict.status == 0 && source != MPIBOX_SERVER) {
        box->served++;
        box->activity++;
    }
    struct message reply = {.kind = MESSAGE_REPLY,
                            .reply = {head->request.ticket, verdict.result, verdict.status}};
    mpibox_send(box, source, reply, nodes,
                verdict.status ? PAPERS_MASK_WORDS((size_t)box->size) * sizeof nodes[0] : 0);
}
