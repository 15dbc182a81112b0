#include "cluster.h"

#include "engine/engine_parts.h"
#include "tests/driver/conformance/suite.h"

#include <stdlib.h>
#include <string.h>

enum { UPLINK = 0, LINK_PORTS = 4 };

unsigned cluster_random(struct cluster *c, unsigned choices)
{
    return (unsigned)(mix(c->random++, 0) % choices);
}

/* ---- A node's transport ---- */

static int fail(struct transport *t)
{
    strcpy(t->error, "the cable is out");
    return PAPERS_EBOX;
}

static void pass(struct cluster *c, uint8_t *message, size_t length)
{
    c->activity++;
    if (c->damage.countdown > 0 && --c->damage.countdown == 0)
        message[c->damage.at % length] ^= c->damage.flips;
}

static int cable_send(struct transport *t, const uint8_t *message, size_t length,
                      size_t answer_length)
{
    struct cable *cable = (struct cable *)t;
    REQUIRE(answer_length <= ENGINE_MESSAGE_MAX);
    if (!cable->live)
        return fail(t);
    uint8_t copy[ENGINE_MESSAGE_MAX];
    REQUIRE(length > 0 && length <= sizeof copy);
    pass(cable->cluster, memcpy(copy, message, length), length);
    cluster_inject(cable->board, cable->port, copy, (unsigned)length);
    return 0;
}

static int take(struct engine *e, unsigned port, uint8_t *message)
{
    if (!(engine_pending(e) >> port & 1))
        return 0;
    const struct queued *next = engine_peek(e, port);
    int length = next->length;
    REQUIRE(length > 0 && length <= ENGINE_MESSAGE_MAX);
    memcpy(message, next->message, (size_t)length);
    engine_pop(e, port);
    return length;
}

static int cable_receive(struct transport *t, uint8_t *message, bool spin)
{
    struct cable *cable = (struct cable *)t;
    (void)spin;
    if (!cable->live)
        return fail(t);
    int length = take(&cable->board->engine, cable->port, message);
    if (length > 0)
        pass(cable->cluster, message, (size_t)length);
    return length;
}

static void cable_wait(struct transport *t, int64_t limit_ns)
{
    (void)limit_ns;
    cluster_step(((struct cable *)t)->cluster, 100);
}

static void cable_close(struct transport *t)
{
    struct cable *cable = (struct cable *)t;
    if (!cable->live)
        return;
    cable->live = false;
    cable->cluster->activity++;
    engine_port_down(&cable->board->engine, cable->port);
}

struct transport *cluster_connect(struct cluster *c, int node)
{
    static const struct transport_ops ops = {
        .send = cable_send, .receive = cable_receive, .wait = cable_wait, .close = cable_close};
    struct cable *cable = &c->cables[node];

    if (c->cabling)
        return c->connect(c, node);
    cable->transport.ops = &ops;
    engine_port_up(&cable->board->engine, cable->port);
    cable->live = true;
    return &cable->transport;
}

void cluster_cut(struct cluster *c, int node)
{
    cable_close(&c->cables[node].transport);
}

/* ---- The boxes ---- */

void cluster_inject(struct board *b, unsigned port, const uint8_t *message, unsigned length)
{
    /* A copy of the exact length lets the sanitizer see a read past the end. */
    uint8_t *copy = memcpy(allocate(length), message, length);
    engine_receive(&b->engine, port, copy, length);
    free(copy);
}

void cluster_forge(struct board *b, unsigned port, const uint8_t *message, unsigned length)
{
    engine_send(&b->engine, 1U << port, message, length);
}

static void power_on(struct board *b)
{
    engine_init(&b->engine, b->parent ? UPLINK : ENGINE_NO_PORT);
}

void cluster_plug(struct board *b, bool plugged)
{
    (plugged ? engine_port_up : engine_port_down)(&b->parent->engine, b->parent_port);
    b->plugged = plugged;
    (plugged ? engine_port_up : engine_port_down)(&b->engine, UPLINK);
}

void cluster_reset(struct board *b)
{
    power_on(b);
    for (unsigned port = 0; port < ENGINE_PORTS; port++) {
        if (b->cable[port])
            b->cable[port]->live = false;
        if (b->child[port])
            cluster_plug(b->child[port], true);
    }
    if (b->parent)
        cluster_plug(b, true);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct board *build(struct cluster *c, struct board *parent, unsigned parent_port, int nodes)
{
    struct board *b = c->boards[c->board_count++] = allocate(sizeof *b);

    b->parent = parent;
    b->parent_port = parent_port;
    power_on(b);
    for (unsigned port = parent ? UPLINK + 1 : 0; nodes > 0; port++) {
        int ports_left = LINK_PORTS - (int)port;
        int share = (nodes + ports_left - 1) / ports_left;
        nodes -= share;
        if (share > 1) {
            b->child[port] = build(c, b, port, share);
        } else {
            b->cable[port] = &c->cables[c->node_count++];
            *b->cable[port] = (struct cable){.cluster = c, .board = b, .port = port};
        }
    }
    if (parent)
        cluster_plug(b, true);
    return b;
}

struct cluster *cluster_new(int nodes, uint64_t seed)
{
    struct cluster *c = allocate(sizeof *c);

    c->cables = allocate((size_t)nodes * sizeof *c->cables);
    c->boards = allocate((size_t)nodes * sizeof *c->boards);
    c->random = mix(seed, 1);
    build(c, NULL, 0, nodes);
    return c;
}

void cluster_free(struct cluster *c)
{
    for (int i = 0; i < c->board_count; i++)
        free(c->boards[i]);
    free(c->boards);
    free(c->cables);
    free(c);
}

static void carry(struct cluster *c, struct board *from, unsigned from_port, struct board *to,
                  unsigned to_port)
{
    uint8_t message[ENGINE_MESSAGE_MAX];
    int length = take(&from->engine, from_port, message);

    if (length > 0) {
        pass(c, message, (size_t)length);
        cluster_inject(to, to_port, message, (unsigned)length);
    }
}

static bool happens(struct cluster *c, unsigned percent)
{
    return percent == 100 || cluster_random(c, 100) < percent;
}

void cluster_step(struct cluster *c, unsigned percent)
{
    if (c->cabling) {
        c->step(c, percent);
        return;
    }
    for (int i = 0; i < c->board_count; i++) {
        struct board *b = c->boards[i];
        if (b->plugged && happens(c, percent))
            carry(c, b, UPLINK, b->parent, b->parent_port);
    }
    /* Children first on the way down, so that a message crosses one cable a step. */
    for (int i = c->board_count - 1; i > 0; i--) {
        struct board *b = c->boards[i];
        if (b->plugged && happens(c, percent))
            carry(c, b->parent, b->parent_port, b, UPLINK);
    }
}

void cluster_settle(struct cluster *c)
{
    uint64_t before;
    do {
        before = c->activity;
        cluster_step(c, 100);
    } while (c->activity != before);
}
