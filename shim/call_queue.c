#include "communicator.h"
#include "kept_call.h"
#include "progress_thread.h"
#include "ragged.h"

#include <stdlib.h>
#include <string.h>

/* For a communicator's parts, and again for the calls that it keeps. */
enum { QUEUE_BYTES_MAX = 32 << 20 };

static size_t part_size(const struct queued_call *part)
{
    return sizeof *part + part->capacity;
}

/* Whether the call waits for something, but perhaps not for every rank. */
static bool may_pass_late_ranks(const struct queued_call *call)
{
    return !call->ahead && (call_is_broadcast(call->call.call) || call_is_scan(call->call.call));
}

/* Of the oldest call, or of this rank's absence. */
static struct call_record own_record(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    const struct queued_call *head = queue->head;
    uint64_t skipped = (head ? head->skipped : call_queue_skipped(queue)) - queue->skipped_before;
    uint64_t last = head ? head->last_skipped : queue->last_skipped;
    struct call_record record = {.has_room = queue->kept_bytes < QUEUE_BYTES_MAX,
                                 .last_call = (uint8_t)last,
                                 .last_length = last >> 8 <= LENGTH_REFUSED ? (uint32_t)(last >> 8)
                                                                            : LENGTH_UNKNOWN,
                                 .sent = (uint32_t)skipped,
                                 .voids = (uint32_t)(skipped / SKIPPED_VOID)};
    if (!head)
        return record;
    const struct box_call *call = &head->call;
    record.state = head->ahead ? RANK_AHEAD : RANK_WAITING;
    record.call = (uint8_t)call->call;
    record.made_as = call->made_as;
    record.type = call->basic ? (uint8_t)call->basic->type : 0;
    record.op = (uint8_t)call->op;
    record.gathered = call->gathered;
    record.dissents = call->dissents;
    record.has_waiter = queue->waiters > may_pass_late_ranks(head);
    record.root = call->root;
    record.length = (uint32_t)(call->bytes * call_blocks(call->call, communicator->size));
    return record;
}

static void finish_head(struct call_queue *queue, outcome result)
{
    struct queued_call *head = queue->head;
    bool posted = head->posted;
    queue->head = head->next;
    queue->bytes -= part_size(head);
    queue->waiters -= may_pass_late_ranks(head);
    queue->skipped_before = head->skipped;
    queue->in_doubt |= head->in_doubt;
    queue->moves++;
    if (head->result)
        atomic_store_explicit(&head->result->outcome, head->ahead && result < 0 ? 0 : result,
                              memory_order_release);
    if (posted)
        free(head);
}

/* Moves this rank's counts past a call that it has skipped, by `amount`, and the others made. */
static void pass_over(struct call_queue *queue, const struct call_record *own,
                      const struct call_record *call, uint64_t amount)
{
    queue->skipped_before += (own->sent < call->sent ? own->sent : call->sent) +
                             (own->voids < call->voids ? own->voids : call->voids) * SKIPPED_VOID +
                             amount;
}

void call_queue_give_up(struct communicator *communicator)
{
    const struct call_queue *queue = &communicator->queue;
    mismatch_give_up(&queue->records[communicator->rank], &queue->records[queue->other],
                     papers_job_rank(communicator->group, queue->other));
}

/* Holds the oldest kept call against what this rank has done. Returns whether that used it up. */
static bool use_kept(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    struct kept_call *kept = queue->kept;
    struct call_record own = own_record(communicator);
    bool is_scan = record_is_blocking_scan(&kept->record);

    if (records_straddle(&own, &kept->record)) {
        if (!is_scan)
            mismatch_give_up(&own, &kept->record, kept->job_rank);
        pass_over(queue, &own, &kept->record, SKIPPED_SENT);
    } else if (!queue->head) {
        return false;
    } else if (records_agree(&own, &kept->record)) {
        finish_head(queue, is_scan ? -WHY_LATE : kept_call_deliver(communicator, kept));
    } else if (own.voids > kept->record.voids) {
        pass_over(queue, &own, &kept->record, SKIPPED_VOID);
    } else {
        finish_head(queue, mismatch_report(&own, &kept->record, kept->job_rank));
    }
    if (kept->late) /* this rank has made another call */
        late_ranks_notify(kept->late);
    queue->kept = kept->next;
    queue->kept_bytes -= kept->size;
    kept_call_free(kept);
    return true;
}

static void keep_arrived(struct call_queue *queue)
{
    *(queue->kept ? &queue->last_kept->next : &queue->kept) = queue->arriving;
    queue->last_kept = queue->arriving;
    queue->kept_bytes += queue->arriving->size;
    queue->arriving = NULL;
    queue->wanted = true;
}

static int make_call(struct communicator *communicator, struct box_call call, bool posted)
{
    struct call_queue *queue = &communicator->queue;
    papers_t *group = communicator->group;
    if (call.dissents)
        return papers_first_post(group, 1, &queue->flag, &queue->request);
    if (call.ragged)
        return ragged_round(communicator, &call, posted);
    if (call.gathered) {
        if (!call_queue_grow_sink(queue, call.bytes * communicator->size))
            return PAPERS_ENOMEM;
        call = (struct box_call){CALL_ALLGATHER, 0, call.in, queue->sink, .bytes = call.bytes};
    }
    return posted ? call_queue_start(queue, group, communicator->size, call)
                  : box_call_make(group, &call);
}

static int gather_records(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    if (!queue->records && !(queue->records = calloc(communicator->size, sizeof *queue->records)))
        return PAPERS_ENOMEM;
    struct call_record *own = &queue->records[communicator->rank];
    *own = own_record(communicator);
    own->tag = late_ranks_new_tag();
    if (queue->kept) /* its counts are from before calls that the others are past */
        own->sent = own->voids = 0;
    return papers_gather_post(communicator->group, own, queue->records, sizeof *own, PAPERS_BYTE,
                              &queue->request);
}

static bool has_skipped_odd(const struct call_queue *queue)
{
    uint64_t skipped = queue->head->skipped - queue->skipped_before;
    return (skipped + skipped / SKIPPED_VOID) % 2;
}

/* The shim's own messages are each a function of flags that no MPI call uses. */
static int begin_stage(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    papers_t *group = communicator->group;
    switch (queue->stage) {
    case STAGE_PROBE:
        return papers_all_post(group, 1, &queue->flag, &queue->request);
    case STAGE_CHECK:
        return papers_count_post(group, has_skipped_odd(queue), &queue->flag, &queue->request);
    case STAGE_COMPARE:
        return gather_records(communicator);
    case STAGE_KEEP:
        return make_call(communicator, kept_call_in_box(communicator, queue->arriving), true);
    default:
        return make_call(communicator, queue->head->call, queue->head->posted);
    }
}

/* The oldest call has gone to MPI for its length after all. */
static void finish_in_mpi(struct call_queue *queue)
{
    uint64_t before = queue->skipped_before;
    call_queue_skip(queue, queue->head->call.call, queue->records[queue->other].last_length,
                    SKIPPED_SENT);
    for (struct queued_call *later = queue->head->next; later; later = later->next)
        later->skipped += SKIPPED_SENT;
    finish_head(queue, -WHY_MISMATCH);
    queue->skipped_before = before;
}

static void replay(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    /* After a later call, MPI would pair this one with the wrong partner. */
    const struct box_call *call = &queue->head->call;
    if (communicator->freed || call->made_as || (call_is_scan(call->call) && !call->basic) ||
        (uint32_t)(call_queue_skipped(queue) - queue->head->skipped))
        call_queue_give_up(communicator);
    mismatch_report(&queue->records[communicator->rank], &queue->records[queue->other],
                    papers_job_rank(communicator->group, queue->other));
    box_call_replay(call, communicator->handle);
    finish_in_mpi(queue);
    queue->stage = STAGE_START;
}

/* These give the next stage, or a libpapers error. */
static int begin_to_keep(struct communicator *communicator, struct verdict verdict)
{
    struct call_queue *queue = &communicator->queue;
    const struct call_record *call = &queue->records[verdict.other];
    struct kept_call *kept = queue->arriving =
        kept_call_new(communicator, call, papers_job_rank(communicator->group, verdict.other));
    if (!kept || (verdict.partial && !(kept->late = late_ranks_list(communicator, call))))
        return PAPERS_ENOMEM;
    kept->size += late_ranks_bytes(kept->late);
    if (!record_is_blocking_scan(call) && call->call != CALL_IBARRIER)
        return STAGE_KEEP;
    keep_arrived(queue);
    return STAGE_START;
}

static int begin_to_run(struct communicator *communicator, struct verdict verdict)
{
    struct call_queue *queue = &communicator->queue;
    struct queued_call *head = queue->head;
    bool is_ibarrier = head->call.call == CALL_IBARRIER;
    head->call.gathered = verdict.gathered;
    queue->slot = head->call.bytes; /* what a rank that keeps the call makes room for */
    if (!verdict.partial || head->ahead)
        return STAGE_CALL;
    struct late_ranks **late = head->posted ? &head->result->late : &queue->late;
    if (!(*late = late_ranks_list(communicator, &queue->records[communicator->rank])))
        return PAPERS_ENOMEM;
    if (!is_ibarrier)
        return STAGE_CALL;
    finish_head(queue, MPI_SUCCESS);
    return STAGE_START;
}

static int obey(struct communicator *communicator, struct verdict verdict)
{
    struct call_queue *queue = &communicator->queue;
    const struct call_record *own = &queue->records[communicator->rank];
    const struct call_record *other = &queue->records[verdict.other];
    int job_rank = papers_job_rank(communicator->group, verdict.other);
    switch (verdict.action) {
    case ACTION_RETRY:
        break;
    case ACTION_REST:
        queue->resting = true;
        break;
    case ACTION_RUN:
        return begin_to_run(communicator, verdict);
    case ACTION_KEEP:
        return begin_to_keep(communicator, verdict);
    case ACTION_PASS:
        pass_over(queue, own, other, SKIPPED_VOID);
        break;
    case ACTION_FOLLOW:
        queue->other = verdict.other;
        if (queue->head->ahead)
            return STAGE_REPLAY;
        if (queue->head->posted) {
            finish_head(queue, mismatch_report(own, other, job_rank));
            break;
        }
        mismatch_report(own, other, job_rank);
        finish_in_mpi(queue);
        break;
    case ACTION_DROP:
    case ACTION_PLAIN:
        finish_head(queue, -WHY_MISMATCH);
        break;
    case ACTION_LATE:
        finish_head(queue, -WHY_LATE);
        break;
    case ACTION_FAIL:
        finish_head(queue, mismatch_report(own, other, job_rank));
        break;
    }
    return STAGE_START;
}

/* For the oldest call, once the box has ended it. */
static outcome deliver_head(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    const struct box_call *call = &queue->head->call;
    if (queue->head->ahead)
        return MPI_SUCCESS;
    struct late_ranks *late = queue->head->posted ? queue->head->result->late : queue->late;
    if (late)
        late_ranks_set_call(late, call, call->gathered ? queue->sink : call->out);
    else if (call->gathered && call->out)
        return call_queue_deliver(communicator, queue->sink);
    return call->dissents ? -WHY_MISMATCH : MPI_SUCCESS;
}

/* Gives the stage after one that has ended with `status`, or a libpapers error. */
static int next_stage(struct communicator *communicator, int status)
{
    struct call_queue *queue = &communicator->queue;
    if (status)
        return status == PAPERS_EMISMATCH ? STAGE_COMPARE : status;
    switch (queue->stage) {
    case STAGE_CHECK:
        if (queue->flag % communicator->size)
            return STAGE_COMPARE;
        queue->in_doubt = false;
        return STAGE_CALL;
    case STAGE_CALL:
        if (queue->head->call.ragged && !ragged_settle(communicator, &queue->head->call))
            return STAGE_CALL;
        queue->in_doubt &= call_is_one_way(queue->head->call.call);
        finish_head(queue, deliver_head(communicator));
        return STAGE_START;
    case STAGE_COMPARE:
        return obey(communicator,
                    mismatch_judge(queue->records, communicator->size, communicator->rank));
    case STAGE_KEEP:
        keep_arrived(queue);
        return STAGE_START;
    default:
        return STAGE_START;
    }
}

/* libpapers keeps the text of a failure only for the thread that met it. */
static int report_failure(const struct call_queue *queue)
{
    return report_box_failure(queue->failure, queue->failure_text
                                                  ? queue->failure_text
                                                  : papers_strerror(queue->failure));
}

/* A request that a timeout has left running may still use its part, so that stays until the end. */
static void fail_all(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    if (queue->request && queue->head && queue->head->posted && queue->stage == STAGE_CALL) {
        struct queued_call *running = queue->head;
        if (running->result)
            running->result->outcome = report_failure(queue);
        queue->head = running->next;
        queue->abandoned = running;
    }
    queue->stage = STAGE_START;
    while (queue->head) {
        /* A sender has nobody to tell, and a rank that leaves without its part did not want it. */
        bool silent = !queue->head->result;
        finish_head(queue, silent ? MPI_ERR_OTHER : report_failure(queue));
    }
}

static void end_stage(struct communicator *communicator, int status)
{
    struct call_queue *queue = &communicator->queue;
    int stage = next_stage(communicator, status);
    queue->moves++;
    if (stage >= 0) {
        queue->stage = (enum stage)stage;
    } else {
        queue->failure = stage;
        queue->failure_text = strdup(papers_strerror(stage));
    }
}

/* A sender that had left one call to MPI would otherwise pair its next with the others' last. */
static enum stage first_stage(struct call_queue *queue)
{
    struct queued_call *head = queue->head;
    queue->in_doubt |= head->in_doubt;
    head->in_doubt = false;
    queue->slot = ragged_first_slot(head->call.bytes);
    if (queue->in_doubt && head->call.call < CALL_BARRIER && !call_is_broadcast(head->call.call))
        return STAGE_CHECK;
    return call_is_one_way(head->call.call) && (uint32_t)(head->skipped - queue->skipped_before) &&
                   (uint8_t)head->last_skipped == head->call.call
               ? STAGE_CHECK
               : STAGE_CALL;
}

void call_queue_advance(struct communicator *communicator, enum mover mover)
{
    struct call_queue *queue = &communicator->queue;
    uintptr_t awaited = mover == MOVER_WAIT ? (uintptr_t)queue->head : 0;
    while (!awaited || awaited == (uintptr_t)queue->head) {
        if (queue->kept && use_kept(communicator))
            continue;
        if (queue->failure) {
            fail_all(communicator);
            return;
        }
        if (queue->stage == STAGE_REPLAY && mover != MOVER_THREAD) {
            replay(communicator);
            continue;
        }
        if (queue->stage == STAGE_REPLAY || (queue->stage == STAGE_START && !queue->head) ||
            (mover == MOVER_THREAD && queue->entered))
            return;
        if (queue->stage == STAGE_START)
            queue->stage = first_stage(queue);

        int status = queue->request ? 0 : begin_stage(communicator);
        if (queue->request && mover == MOVER_WAIT)
            status = papers_wait(&queue->request);
        else if (queue->request && status != PAPERS_PENDING)
            status = papers_test(&queue->request);
        if (status == PAPERS_PENDING)
            return;
        end_stage(communicator, status);
    }
}

void call_queue_probe(struct communicator *communicator)
{
    communicator->queue.stage = STAGE_PROBE;
    communicator->queue.moves++;
    call_queue_advance(communicator, MOVER_THREAD);
}

static void append(struct communicator *communicator, struct queued_call *call, int status)
{
    struct call_queue *queue = &communicator->queue;
    call->next = NULL;
    call->skipped = call_queue_skipped(queue);
    call->last_skipped = queue->last_skipped;
    call->in_doubt = queue->new_doubt;
    queue->new_doubt = false;
    *(queue->head ? &queue->tail->next : &queue->head) = call;
    queue->tail = call;
    queue->bytes += part_size(call);
    queue->waiters += may_pass_late_ranks(call);
    if (status == NOT_MADE)
        return;
    queue->stage = STAGE_CALL;
    if (status != PAPERS_PENDING)
        end_stage(communicator, status);
}

outcome call_queue_wait(struct communicator *communicator, const struct box_call *call, int status)
{
    struct call_result result = {.outcome = OUTCOME_PENDING};
    struct queued_call own = {.call = *call, .result = &result};
    progress_thread_exclude(communicator);
    append(communicator, &own, status);
    while (result.outcome == OUTCOME_PENDING)
        call_queue_advance(communicator, MOVER_WAIT);
    return result.outcome;
}

/* Whether the others may be about to take this rank for late. */
static bool is_judged_absent(const struct communicator *communicator)
{
    const struct call_queue *queue = &communicator->queue;
    return communicator->size > 2 && queue->request && !queue->failure &&
           (queue->stage == STAGE_KEEP ||
            (queue->stage == STAGE_COMPARE &&
             queue->records[communicator->rank].state == RANK_ABSENT));
}

outcome call_queue_post(struct communicator *communicator, struct queued_call *part, int status)
{
    struct call_queue *queue = &communicator->queue;
    bool may_wait = !part->result;
    if (part == queue->spare)
        queue->spare = NULL;
    progress_thread_exclude(communicator);
    /* A sender's request ends at once, unless it is the one that must wait for room. */
    if (part->ahead && part->result && queue->bytes + part_size(part) <= QUEUE_BYTES_MAX) {
        part->result->outcome = MPI_SUCCESS;
        part->result = NULL;
    }
    append(communicator, part, status);
    if (status != PAPERS_PENDING)
        call_queue_advance(communicator, MOVER_POLL);
    /* Its part would then go by MPI, which the progress thread cannot call. */
    while (is_judged_absent(communicator)) {
        end_stage(communicator, papers_wait(&queue->request));
        call_queue_advance(communicator, MOVER_POLL);
    }
    while (may_wait && queue->head && queue->bytes > QUEUE_BYTES_MAX)
        call_queue_advance(communicator, MOVER_WAIT);
    if (!may_wait) /* its request has any failure */
        return MPI_SUCCESS;
    /* A receiver may have left since it took the part, or have refused the call. */
    return queue->failure && queue->failure != PAPERS_ELEFT ? report_failure(queue) : MPI_SUCCESS;
}

void call_queue_clear(struct call_queue *queue)
{
    while (queue->head)
        finish_head(queue, MPI_ERR_OTHER);
    call_queue_free(queue);
}
