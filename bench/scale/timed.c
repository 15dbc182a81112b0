#include "timed.h"

#include "agenda.h"
#include "engine/link/frame.h"
#include "rounds.h"

#include <stdlib.h>
#include <string.h>

/* A box's loop visits each port, then the offers that are due, then the uplink. */
enum { STOP_OFFERS = ENGINE_PORTS, STOP_UPLINK, STOPS };

/* A node or a box, with the cable above it. Messages begin with their length. */
struct station {
    struct board *board; /* NULL in a node */
    struct station *parent, *below[ENGINE_PORTS];
    int64_t busy_until;

    uint8_t up[LINK_SLOT_BYTES], down[LINK_SLOT_BYTES];
    enum { UP_EMPTY, UP_LOADED, UP_WRITTEN, UP_TAKEN, UP_ACKNOWLEDGED } progress;
    int64_t begun_at, written_at, offered_at;
    int64_t free_at; /* the end of the latest read */
    bool offering, unread;

    unsigned stop;
    int64_t worked_until;  /* idle turns count from here */
    int64_t looked_at;     /* this turn takes only the frames that had begun by then */
    bool flushing;         /* a frame was taken, so offers come next */
    unsigned patient, due; /* ports that are owed an acknowledgement: later, and now */
    int64_t patience;      /* what is left of it */

    struct operation operation;
    uint32_t part, sum;
    bool has_begun;
    int round;
    int64_t started_at;
};

static struct simulation {
    struct script *job;
    const struct costs *costs;
    enum workload workload;
    enum cargo cargo;
    struct station *stations; /* the nodes by rank, then the boxes */
    struct agenda agenda;
    int64_t now, slowest;
    int finished;
    uint64_t tickets; /* the sum of all that Fetch&Add gave */
} sim;

/* ---- Cables ---- */

static void wake(const struct station *s, int64_t time)
{
    agenda_add(&sim.agenda, time, (int)(s - sim.stations));
}

static int64_t spend(struct station *s, int64_t time)
{
    s->busy_until = (s->busy_until > sim.now ? s->busy_until : sim.now) + (time > 0 ? time : 0);
    return s->busy_until;
}

static void write_frame(struct station *s, const struct initiator_costs *costs)
{
    uint8_t frame[LINK_FRAME_MAX];

    s->progress = UP_WRITTEN;
    s->begun_at = spend(s, 0);
    s->written_at = spend(s, costs->write_byte * link_up_encode(frame, s->up, 0, 0));
    wake(s->parent, s->written_at);
}

static bool read_frame(struct station *s, const struct initiator_costs *costs)
{
    if (!s->offering || s->offered_at > sim.now)
        return false;

    int bytes = s->down[1] == MSG_RESULT ? LINK_WORD_SIZE : s->down[0] + 4;
    s->free_at =
        spend(s, costs->notice + (s->down[0] ? costs->read_byte * bytes : costs->read_ack));
    s->offering = false;
    s->unread = s->down[0] != 0;
    if (s->progress == UP_ACKNOWLEDGED)
        s->progress = UP_EMPTY;
    wake(s->parent, s->free_at);
    return true;
}

/* ---- Boxes ---- */

static void pop(struct engine *e, unsigned port, uint8_t *message)
{
    message[0] = 0;
    if (engine_pending(e) >> port & 1) {
        const uint8_t *next = engine_peek(e, port);
        memcpy(message, next, 1U + next[0]);
        engine_pop(e, port);
    }
}

static int requests_passed(const struct engine *e)
{
    int count = 0;

    for (unsigned i = 0; i < ENGINE_PORTS * PROTOCOL_CELL_TAGS; i++)
        count += e->request[i].state == REQUEST_PASSED;
    return count;
}

static int64_t messages_down(struct engine *e)
{
    int64_t count = 0;

    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        count += port == e->uplink ? 0 : engine_counters(e, port)->sent;
    return count;
}

/* Charges a box below the root for the work that its engine turns out to do. */
static void run_engine(struct station *box, unsigned port, const uint8_t *message)
{
    const struct costs *costs = sim.costs;
    struct engine *e = &box->board->engine;

    if (!box->parent) {
        engine_receive(e, port, message + 1, message[0]);
        return;
    }

    uint32_t sent = engine_counters(e, e->uplink)->sent;
    int passed = requests_passed(e);
    int64_t down = messages_down(e);
    engine_receive(e, port, message + 1, message[0]);
    sent = engine_counters(e, e->uplink)->sent - sent;

    /* Making a message for the uplink costs what is left of a climb. */
    spend(box, sent * (costs->climb[sim.cargo] - costs->take - costs->load));
    if (!sent && requests_passed(e) > passed)
        spend(box, costs->join - costs->take);
    if (message[1] == MSG_VALUE)
        spend(box, (messages_down(e) - down - 1) * costs->split);
}

static bool take(struct station *box, unsigned port)
{
    struct station *from = box->below[port];
    struct engine *e = &box->board->engine;

    if (!from || from->progress != UP_WRITTEN || from->written_at > sim.now ||
        from->begun_at > box->looked_at)
        return false;
    from->progress = UP_TAKEN;
    if (!box->patient)
        box->patience = sim.costs->patience;
    box->patient |= 1U << port;
    run_engine(box, port, from->up);

    bool answers = !box->parent && engine_pending(e) >> port & 1;
    spend(box, answers ? sim.costs->answer[sim.cargo] - sim.costs->offer : sim.costs->take);
    box->flushing = true;
    return true;
}

static bool offer(struct station *box)
{
    struct engine *e = &box->board->engine;

    if (box->patience <= 0) {
        box->due |= box->patient;
        box->patient = 0;
    }
    for (unsigned port = 0; port < ENGINE_PORTS; port++) {
        struct station *to = box->below[port];
        if (!to || !((engine_pending(e) | box->due) >> port & 1) || to->offering ||
            to->free_at > sim.now)
            continue;
        pop(e, port, to->down);
        box->patient &= ~(1U << port);
        box->due &= ~(1U << port);
        if (to->progress == UP_TAKEN)
            to->progress = UP_ACKNOWLEDGED;
        to->offering = true;
        to->offered_at = spend(box, sim.costs->offer);
        wake(to, to->offered_at);
        return true;
    }
    return false;
}

static bool serve_uplink(struct station *box)
{
    struct engine *e = &box->board->engine;

    if (!box->parent)
        return false;
    if (box->progress == UP_EMPTY) {
        pop(e, e->uplink, box->up);
        box->progress = box->up[0] ? UP_LOADED : UP_EMPTY;
    }
    bool read = read_frame(box, &sim.costs->box);
    bool writes = box->progress == UP_LOADED;
    if (writes) {
        spend(box, sim.costs->load);
        write_frame(box, &sim.costs->box);
    }
    if (box->unread) {
        box->unread = false;
        run_engine(box, e->uplink, box->down);
        spend(box, sim.costs->descend[sim.cargo] - sim.costs->offer);
    }
    return read || writes;
}

/* An idle box looks at its ports once a turn. The costs already include the wait for that. */
static int64_t next_look(const struct station *box)
{
    int64_t turn = sim.costs->turn;

    return box->worked_until + (sim.now - box->worked_until + turn - 1) / turn * turn;
}

static bool find_work(struct station *box)
{
    if (box->flushing && offer(box))
        return true;
    box->flushing = false;
    /* The rest of this turn, and all of the next. */
    for (unsigned tries = 2 * STOPS - box->stop; tries > 0; tries--) {
        unsigned stop = box->stop;
        if (stop == 0)
            box->looked_at = next_look(box);
        box->stop = (stop + 1) % STOPS;
        if (stop == STOP_OFFERS   ? (box->flushing = offer(box))
            : stop == STOP_UPLINK ? serve_uplink(box)
                                  : take(box, stop))
            return true;
    }
    return false;
}

static bool move_box(struct station *box)
{
    box->patience -= sim.now - box->busy_until;
    box->busy_until = sim.now;
    if (find_work(box)) {
        box->worked_until = box->busy_until;
        return true;
    }
    if (box->patient)
        wake(box, sim.now + box->patience);
    return false;
}

/* ---- Nodes ---- */

static struct station *node_at(struct transport *t)
{
    return &sim.stations[(struct cable *)t - sim.job->cluster->cables];
}

static int node_send(struct transport *t, const uint8_t *message, size_t length)
{
    struct station *node = node_at(t);

    REQUIRE(node->progress == UP_EMPTY);
    node->up[0] = (uint8_t)length;
    memcpy(node->up + 1, message, length);
    write_frame(node, &sim.costs->node);
    return 0;
}

static int node_receive(struct transport *t, uint8_t *message)
{
    struct station *node = node_at(t);

    if (!node->unread)
        return 0;
    node->unread = false;
    memcpy(message, node->down + 1, node->down[0]);
    return node->down[0];
}

static void begin_round(struct station *node)
{
    int rank = (int)(node - sim.stations);
    int op = sim.workload == LOOP_SWAP ? PAPERS_FETCH_SWAP : PAPERS_FETCH_ADD;

    if (node->round == WARM_UP)
        node->started_at = sim.now;
    node->part = (uint32_t)(rank + node->round);
    node->operation = (struct operation){.kind = OPERATION_CELL, .cell = {op, 0, 1}};
    if (sim.workload == LOOP_SUM)
        node->operation = (struct operation){.kind = OPERATION_AGGREGATE,
                                             .aggregate = {.kind = AGGREGATE_REDUCE,
                                                           .type = PAPERS_U32,
                                                           .op = PAPERS_SUM,
                                                           .count = 1,
                                                           .in = &node->part,
                                                           .out = &node->sum}};
    EQUAL(client_start(sim.job->job->links[rank], &node->operation, false), PAPERS_PENDING);
}

static void end_round(struct station *node)
{
    int size = sim.job->size;

    EQUAL(client_test(sim.job->job->links[node - sim.stations], &node->operation, false), 0);
    if (sim.workload == LOOP_SUM)
        EQUAL(node->sum, size * (size - 1) / 2 + size * node->round);
    sim.tickets += node->operation.result;
    if (++node->round < WARM_UP + ROUNDS) {
        begin_round(node);
        return;
    }
    sim.finished++;
    if (sim.now - node->started_at > sim.slowest)
        sim.slowest = sim.now - node->started_at;
}

static bool move_node(struct station *node)
{
    if (!node->has_begun) {
        node->has_begun = true;
        begin_round(node);
        return true;
    }
    if (!node->unread)
        return read_frame(node, &sim.costs->node);
    end_round(node);
    return true;
}

/* ---- The run ---- */

/* NOLINTNEXTLINE(misc-no-recursion) */
static void connect_stations(struct board *b, struct station **unused)
{
    struct station *box = (*unused)++;

    box->board = b;
    for (unsigned port = 0; port < ENGINE_PORTS; port++) {
        if (b->child[port]) {
            box->below[port] = *unused;
            connect_stations(b->child[port], unused);
        } else if (b->cable[port]) {
            box->below[port] = node_at(&b->cable[port]->transport);
        } else {
            continue;
        }
        box->below[port]->parent = box;
    }
}

static void run(void)
{
    while (sim.agenda.count) {
        struct waking next = agenda_next(&sim.agenda);
        struct station *s = &sim.stations[next.who];
        sim.now = next.time;
        if (s->busy_until <= sim.now && (s->board ? move_box(s) : move_node(s)))
            wake(s, s->busy_until > sim.now ? s->busy_until : sim.now);
    }
}

static int64_t time_from(struct script *job, const struct costs *costs, enum workload workload,
                         int start)
{
    static struct transport_ops timed;
    struct cluster *c = job->cluster;
    uint64_t first = c->boards[0]->engine.cell[0];
    uint64_t calls = (uint64_t)job->size * (WARM_UP + ROUNDS);

    sim = (struct simulation){.job = job, .costs = costs, .workload = workload};
    sim.cargo = workload == LOOP_SUM ? CARGO_SUM : CARGO_CELL;
    sim.stations = allocate((size_t)(job->size + c->board_count) * sizeof *sim.stations);
    struct station *unused = sim.stations + job->size;
    connect_stations(c->boards[0], &unused);

    timed = *c->cables[0].transport.ops;
    timed.send = node_send;
    timed.receive = node_receive;
    for (int rank = 0; rank < job->size; rank++) {
        c->cables[rank].transport.ops = &timed;
        wake(&sim.stations[rank], workload == LOOP_SUM ? 0 : start_delay_ns(start, rank));
    }
    run();
    EQUAL(sim.finished, job->size);
    if (workload == LOOP_FETCH_ADD)
        REQUIRE(sim.tickets == calls * first + calls * (calls - 1) / 2);
    free(sim.agenda.heap);
    free(sim.stations);
    return sim.slowest / ROUNDS;
}

int64_t timed_loop(struct script *job, const struct costs *costs, enum workload workload)
{
    int starts = workload == LOOP_FETCH_ADD ? STARTS : 1;
    int64_t total = 0;

    for (int start = 0; start < starts; start++)
        total += time_from(job, costs, workload, start);
    return total / starts;
}
