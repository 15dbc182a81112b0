/*
 * The cells, which live in the root, and the combining of requests on their way there. Requests for
 * one cell that find the uplink busy wait, go up as one, and are answered from its reply as if they
 * had run one after another.
 */
#include "engine_parts.h"

enum { REQUESTS = ENGINE_PORTS * PROTOCOL_CELL_TAGS, ALL_TAGS = (1 << PROTOCOL_CELL_TAGS) - 1 };

void engine_reset_cells(struct engine *e)
{
    __builtin_memset(e->cells_taken, 0, sizeof e->cells_taken);
    __builtin_memset(e->request, 0, sizeof e->request);
    e->tags_passed = 0;
}

static inline void reply(struct engine *e, unsigned port, unsigned tag, uint64_t value)
{
    struct queued answer;

    *(struct msg_value *)answer.message = (struct msg_value){MSG_VALUE, (uint8_t)tag, value};
    engine_answer(e, port_bit(port), &answer, VALUE_HEAD + trimmed_length(value));
}

static OUT_OF_THE_WAY uint64_t allocate(struct engine *e, const struct cell_request *r)
{
    if (r->op == CELL_RELEASE) {
        cells_release(e->cells_taken, r->cell, (int)r->operand);
        return 0;
    }

    int first = r->operand > PROTOCOL_CELLS
                    ? -1
                    : cells_claim(e->cells_taken, PROTOCOL_CELLS, (int)r->operand);
    if (first < 0)
        return UINT64_MAX;
    __builtin_memset(&e->cell[first], 0, (size_t)r->operand * sizeof e->cell[0]);
    return (uint64_t)first;
}

/* The answer leaves first, since it needs only the old value. */
static inline void perform(struct engine *e, unsigned port, unsigned tag,
                           const struct cell_request *r)
{
    uint64_t *cell = PINNED(&e->cell[r->cell]);

    reply(e, port, tag, r->op >= CELL_ALLOCATE ? allocate(e, r) : *cell);
    if (r->op < CELL_ALLOCATE)
        *cell = cell_apply(r->op, *cell, r->operand, r->expected);
}

static bool is_on_uplink(const struct engine *e, unsigned cell)
{
    for (unsigned tag = 0; tag < PROTOCOL_CELL_TAGS; tag++)
        if (e->tags_passed & 1U << tag && e->cell_passed[tag] == cell)
            return true;
    return false;
}

/* For these, doing a and then b is the same as doing (a op b) once. */
static bool combines(unsigned op)
{
    return op <= PAPERS_FETCH_XOR || op == CELL_LOAD;
}

static void pass_with_its_like(struct engine *e, struct cell_request *first)
{
    unsigned tag = 0;
    while (e->tags_passed & 1U << tag)
        tag++;

    struct msg_cell sum = {MSG_CELL, (uint8_t)(tag << 4 | first->op), first->cell, first->operand,
                           first->expected};
    first->state = REQUEST_PASSED;
    first->passed_as = (uint8_t)tag;
    for (struct cell_request *r = e->request; combines(first->op) && r < e->request + REQUESTS;
         r++) {
        if (r->state == REQUEST_HELD && r->cell == first->cell && r->op == first->op) {
            sum.operand = cell_apply(r->op, sum.operand, r->operand, 0);
            r->state = REQUEST_PASSED;
            r->passed_as = (uint8_t)tag;
        }
    }
    e->tags_passed |= (uint8_t)(1U << tag);
    e->cell_passed[tag] = first->cell;
    e->cell_requests_passed++;
    e->last_passed.tag = (uint8_t)tag;
    e->last_passed.op = first->op;
    e->last_passed.mark = engine_send_marked(e, &sum, cell_message_length(first->op, sum.operand));
}

/* If a request like this one is still last in the uplink's queue, it is made again with both. */
static bool join_queued(struct engine *e, struct cell_request *r)
{
    unsigned tag = e->last_passed.tag;

    if (!(e->tags_passed & 1U << tag) || e->cell_passed[tag] != r->cell ||
        e->last_passed.op != r->op || !combines(r->op) || !engine_take_back(e, e->last_passed.mark))
        return false;
    for (struct cell_request *other = e->request; other < e->request + REQUESTS; other++)
        if (other->state == REQUEST_PASSED && other->passed_as == tag)
            other->state = REQUEST_HELD;
    e->tags_passed &= (uint8_t) ~(1U << tag);
    e->cell_requests_passed--;
    pass_with_its_like(e, r);
    return true;
}

static void pass_if_clear(struct engine *e, struct cell_request *r)
{
    if (r->state != REQUEST_HELD || e->tags_passed == ALL_TAGS)
        return;
    /* Holding it whenever its cell is on the uplink would double the latency at every level. */
    if (!(e->pending & port_bit(e->uplink)) || !is_on_uplink(e, r->cell))
        pass_with_its_like(e, r);
}

/* A request that was held for the same cell, or else this one: a newcomer must not overtake. */
static struct cell_request *next_for_cell(struct engine *e, struct cell_request *newcomer)
{
    for (unsigned i = 0, at = e->next_request; e->tags_passed && i < REQUESTS;
         i++, at = at + 1 < REQUESTS ? at + 1 : 0) {
        struct cell_request *r = &e->request[at];
        if (r->state == REQUEST_HELD && r != newcomer && r->cell == newcomer->cell)
            return r;
    }
    return newcomer;
}

static OUT_OF_THE_WAY bool hold_or_pass(struct engine *e, unsigned place,
                                        const struct cell_request *request)
{
    struct cell_request *r = ELEMENT(e->request, place);

    if (r->state != REQUEST_NONE)
        return false;
    *r = *request;
    r->state = REQUEST_HELD;
    if (!join_queued(e, r))
        pass_if_clear(e, next_for_cell(e, r));
    return true;
}

static OUT_OF_THE_WAY bool read_rare(struct cell_request *r, const struct msg_cell *cell,
                                     unsigned length)
{
    if (r->op != CELL_COMPARE_SWAP)
        return r->op <= CELL_RELEASE && length <= CELL_HEAD + 8 &&
               (r->op != CELL_RELEASE || r->operand <= (unsigned)PROTOCOL_CELLS - r->cell);
    if (length != sizeof *cell)
        return false;
    r->operand = cell->operand;
    r->expected = cell->expected;
    return true;
}

bool engine_on_cell(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    const struct msg_cell *cell = (const struct msg_cell *)message;
    struct cell_request request, *r = PINNED(&request);

    if (!(e->in_job >> port & 1) || length < CELL_HEAD)
        return port != e->uplink && length >= CELL_HEAD; /* it may be from before a reset */
    r->op = cell->tag_and_op & 15;
    r->cell = cell->cell;
    r->operand = trimmed_value(message + CELL_HEAD, length - CELL_HEAD);
    r->expected = 0;

    unsigned tag = cell->tag_and_op >> 4;
    if (tag >= PROTOCOL_CELL_TAGS || r->cell >= PROTOCOL_CELLS ||
        (r->op < CELL_COMPARE_SWAP ? length > CELL_HEAD + 8 : !read_rare(r, cell, length)))
        return false;
    e->cell_requests++;
    if (!is_root(e))
        return hold_or_pass(e, port * PROTOCOL_CELL_TAGS + tag, r);
    perform(e, port, tag, r);
    return true;
}

bool engine_on_value(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_value *answer = message;
    uint64_t value = trimmed_value((const uint8_t *)message + VALUE_HEAD, length - VALUE_HEAD);

    (void)port;
    if (length > sizeof *answer || answer->tag >= PROTOCOL_CELL_TAGS ||
        !(e->tags_passed & 1U << answer->tag))
        return false;
    e->tags_passed &= (uint8_t) ~(1U << answer->tag);
    for (unsigned i = 0; i < REQUESTS; i++) {
        struct cell_request *r = &e->request[i];
        if (r->state == REQUEST_PASSED && r->passed_as == answer->tag) {
            if (e->in_job >> i / PROTOCOL_CELL_TAGS & 1)
                reply(e, i / PROTOCOL_CELL_TAGS, i % PROTOCOL_CELL_TAGS, value);
            value = cell_apply(r->op, value, r->operand, r->expected);
            r->state = REQUEST_NONE;
        }
    }

    /* The search starts further on each time, so that no request waits for ever. */
    unsigned at = e->next_request = e->next_request + 1 < REQUESTS ? e->next_request + 1 : 0;
    for (unsigned i = 0; i < REQUESTS; i++, at = at + 1 < REQUESTS ? at + 1 : 0)
        pass_if_clear(e, &e->request[at]);
    return true;
}
