#include "express.h"

#include "engine/link/shortcut.h"
#include "engine/quick_add.h"

uint32_t express_uncounted[1 << PINMAP_PORTS];

void express_count(void)
{
    for (uint32_t set = 1; set <= ALL_PORTS; set++) {
        if (!express_uncounted[set])
            continue;
        FOR_EACH (d, set) {
            engine_counters(&box, d->port.number)->received += express_uncounted[set];
            engine_counters(&box, d->port.number)->sent += express_uncounted[set];
        }
        express_uncounted[set] = 0;
    }
}

LINK_UNROLLED bool check_word(struct downlink *d)
{
    return link_shortcut_check(&d->link, d->port.in, 1, d->part);
}

/* ---- Reductions, putgets and broadcasts that repeat one of the job's recent calls ---- */

#define JOB (&box.group[JOB_HANDLE])

enum { WORD_SPINS = 128 }; /* about as long as the longest of these frames takes to write */

/* The codes that name the call at each place in the job's recent ones, by the size of the part. */
#define RECALL_CODES(none, back)                                                                   \
    {                                                                                              \
        none, LINK_UP_RECALL_WORD + (back), LINK_UP_RECALL_PAIR + (back)                           \
    }
static const struct {
    uint8_t none, word, pair;
} naming[1 + PROTOCOL_RECALLS] = {{LINK_UP_AGAIN, LINK_UP_AGAIN_WORD, LINK_UP_AGAIN_PAIR},
                                  RECALL_CODES(LINK_UP_RECALL, 0),
                                  RECALL_CODES(LINK_UP_RECALL + 1, 1),
                                  RECALL_CODES(LINK_UP_RECALL_LAST, 2)};

/* The place of the call that a frame of this code names, if it names any. */
static unsigned place_named_by(unsigned code)
{
    unsigned type = link_forms[code].first;

    if (type >= MSG_RECALL)
        return 1 + type - MSG_RECALL;
    return type == MSG_AGAIN ? 0 : recent_picker(&box.recent);
}

/* The set of codes in which the call at `place` can be taken here. */
static uint32_t codes_of(unsigned place)
{
    const struct plan *plan = &box.recent.at[place].plan;

    if (place >= box.recent.count)
        return 0;
    if (plan->lead)
        return plan->shift <= 2 && place == recent_picker(&box.recent)
                   ? ((1U << JOB->branch_count) - 1) << LINK_UP_PICK
                   : 0;
    if (plan->method == METHOD_SPREAD)
        return 1U << naming[place].none | 1U << naming[place].word | 1U << naming[place].pair;
    if (plan->method != METHOD_FOLD || plan->shift > 3)
        return 0;
    return (uint32_t)(plan->shift <= 2) << naming[place].word | 1U << naming[place].pair;
}

bool express_awaits(const struct downlink *d, unsigned code)
{
    return d->port.bit & engine_express_ports(&box) &&
           (express_is_vote(code) || codes_of(place_named_by(code)) >> code & 1);
}

static inline bool take_header(struct downlink *d, uint32_t codes)
{
    if (!port_await(&d->port, 1, WORD_SPINS))
        return false;

    unsigned code = link_up_code(d->port.in[0]);
    d->code = (uint8_t)code;
    d->size = link_forms[code].size;
    return codes >> code & 1;
}

static inline bool take_body(struct downlink *d)
{
    unsigned size = d->size;

    if (!port_await(&d->port, size, WORD_SPINS))
        return false;
    if (size == LINK_WORD_SIZE)
        return check_word(d);
    if (size == LINK_PAIR_SIZE)
        return link_shortcut_check(&d->link, d->port.in, 2, d->part);
    return link_shortcut_check(&d->link, d->port.in, 0, d->part);
}

LINK_UNROLLED void accept(struct downlink *d)
{
    port_listen(&d->port);
    link_shortcut_take(&d->link);
}

LINK_UNROLLED void answer(struct downlink *d, const uint32_t *result, unsigned words)
{
    accept(d);
    port_offer(&d->port, &link_shortcut_answer(&d->link, result, words)->lead, 4 * words + 3);
}

static __attribute__((noinline)) void answer_all(uint32_t set, const uint32_t *result,
                                                 unsigned size)
{
    uint32_t word = *result;

    if (size == LINK_WORD_SIZE) {
        FOR_EACH (d, set)
            answer(d, &word, 1);
    } else {
        FOR_EACH (d, set)
            answer(d, result, 2);
    }
}

static const struct downlink *member(unsigned rank)
{
    return &downlinks[JOB->order[rank]];
}

static __attribute__((noinline)) void answer_picks(uint32_t set)
{
    FOR_EACH (d, set) {
        uint32_t picked = member(d->code - LINK_UP_PICK)->part[0];
        answer(d, &picked, 1);
    }
}

static __attribute__((noinline)) void fold(const struct plan *plan, unsigned bytes,
                                           uint32_t *result)
{
    const struct aggregate call = {.type = plan->type, .op = plan->op};
    const void *parts[PINMAP_PORTS];

    for (unsigned rank = 0; rank < JOB->branch_count; rank++)
        parts[rank] = member(rank)->part;
    aggregate_fold(&call, parts, JOB->branch_count, 0, bytes >> plan->shift, result);
}

static __attribute__((noinline)) bool sum_floats(uint32_t *result)
{
    unsigned count = JOB->branch_count;
    uint32_t sum = member(0)->part[0];

    for (unsigned rank = 1; rank < count; rank++)
        sum = quick_add(sum, member(rank)->part[0]);
    *result = sum;
    return count > 1 && sum != QUICK_ADD_DECLINED;
}

static void answer_reduction(uint32_t set, const struct plan *plan, uint32_t sum)
{
    unsigned size = ports.lists[set][0]->size;
    bool adds_words = size == LINK_WORD_SIZE && plan->op == PAPERS_SUM;
    uint32_t result[2];

    /* The commonest folds do without the 600 cycles of finding and calling their operator. */
    if (adds_words && (plan->type == PAPERS_I32 || plan->type == PAPERS_U32))
        result[0] = sum;
    else if (!adds_words || plan->type != PAPERS_F32 || !sum_floats(result))
        fold(plan, size == LINK_WORD_SIZE ? 4 : 8, result);
    answer_all(set, result, size);
}

static bool answer_broadcast(uint32_t set)
{
    struct downlink *root = NULL;

    FOR_EACH (d, set) {
        if (d->size == LINK_VOTE_SIZE)
            continue;
        if (root)
            return false;
        root = d;
    }
    if (!root)
        return false;
    answer_all(set & ~root->port.bit, root->part, root->size);
    accept(root);
    link_responder_queue(&root->link, MSG_RESULT, root->port.in, 0);
    downlink_offer(root);
    return true;
}

bool express_words(uint32_t set, unsigned first_code)
{
    unsigned place = place_named_by(first_code);
    const struct plan *plan = &box.recent.at[place].plan;
    uint32_t codes = codes_of(place), sum = 0;

    if (plan->method == METHOD_FOLD)
        codes &= 1U << first_code; /* parts of one size */
    /* The headers are dealt with while the rest is still on the wires. */
    FOR_EACH (d, set) {
        port_show_state(&d->port);
        if (!take_header(d, codes))
            return false;
    }
    FOR_EACH (d, set) {
        if (!take_body(d))
            return false;
        sum += d->part[0];
    }
    if (plan->lead) {
        answer_picks(set);
    } else if (plan->method == METHOD_FOLD) {
        answer_reduction(set, plan, sum);
    } else if (!answer_broadcast(set)) {
        return false;
    }
    if (place)
        engine_express_recalled(&box, place);
    ports.prepared = 0;
    ports.offering |= set;
    ports.patient &= ~set;
    express_uncounted[set]++;
    return true;
}

/* ---- Fetch&Add ---- */

static __attribute__((noinline)) void answer_value(struct downlink *d, unsigned tag,
                                                   const uint64_t *value)
{
    accept(d);
    port_show_state(&d->port);

    struct link_slot *slot = link_shortcut_value(&d->link, port_phase(&d->port), tag, value);
    port_offer(&d->port, &slot->lead, slot->size);
}

/* `head` is the three bytes of a struct msg_cell that follow its type. */
static __attribute__((noinline)) bool answer_cell(struct downlink *d, uint32_t head,
                                                  int64_t operand)
{
    unsigned op = head & 15, tag = head >> 4 & 15, index = head >> 8 & 0xffff;

    if (op > CELL_LOAD || tag >= PROTOCOL_CELL_TAGS || index >= PROTOCOL_CELLS)
        return false;

    uint64_t *cell = &box.cell[index];
    answer_value(d, tag, cell);
    *cell = op == PAPERS_FETCH_ADD ? *cell + (uint64_t)operand
                                   : cell_apply((int)op, *cell, (uint64_t)operand, 0);
    ports.offering |= d->port.bit;
    ports.prepared = 0;
    box.cell_requests++;
    express_uncounted[d->port.bit]++;
    return true;
}

static inline bool has_cells_for(uint32_t set)
{
    return box.uplink == ENGINE_NO_PORT && !(set & ~box.in_job);
}

bool express_long_cell(struct downlink *d)
{
    const uint8_t *frame = d->port.in;
    const struct msg_cell *message = (const struct msg_cell *)(frame + 2);
    unsigned operand_bytes = frame[1] - (unsigned)CELL_HEAD;

    return message->type == MSG_CELL && operand_bytes <= sizeof message->operand &&
           has_cells_for(d->port.bit) && link_shortcut_check_long(&d->link, frame) &&
           answer_cell(d, message->tag_and_op | message->cell << 8,
                       (int64_t)trimmed_value(frame + 2 + CELL_HEAD, operand_bytes));
}

bool express_cells(uint32_t set)
{
    if (!has_cells_for(set))
        return false;
    FOR_EACH (d, set)
        if (!port_await(&d->port, 1, WORD_SPINS) || link_up_code(d->port.in[0]) != LINK_UP_CELL ||
            !port_await(&d->port, LINK_WORD_SIZE, WORD_SPINS) || !check_word(d) ||
            !answer_cell(d, d->part[0], (int32_t)d->part[0] >> 24))
            return false;
    return true;
}
