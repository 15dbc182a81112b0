#include "calibration.h"

#include "cli/bench/samples.h"
#include "engine/link/frame.h"
#include "tests/driver/conformance/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_SAMPLES = 8 };
enum { PATIENCE_TURNS = 48 }; /* as in the firmware's downlink_be_patient() */

/* One moment of each transfer of some kind. */
struct moment {
    const char *cable;
    enum happening happening;
    enum cargo cargo;
    enum { OFFERED, START, END } when;
};

static bool matches(const struct transfer *t, struct moment m)
{
    return t->happening == m.happening && t->cargo == m.cargo && !strcmp(t->cable, m.cable);
}

static int64_t time_of(const struct transfer *t, struct moment m)
{
    return m.when == OFFERED ? t->offered : m.when == START ? t->start : t->end;
}

/* Frees the samples. */
static int64_t median(struct samples *samples)
{
    if (samples->incomplete)
        FAIL("out of memory");
    int64_t middle = (int64_t)samples_quantile(samples, 0.5);
    samples_free(samples);
    return middle;
}

/* The median time to each `to` from the latest `from` since the one before. */
static int64_t between(const struct waveform *w, struct moment from, struct moment to)
{
    struct samples samples = {0};
    int64_t since = -1;

    for (const struct transfer *t = w->transfers; t < w->transfers + w->count; t++) {
        if (matches(t, from))
            since = time_of(t, from);
        if (matches(t, to) && since >= 0) {
            samples_add(&samples, (double)(time_of(t, to) - since));
            since = -1;
        }
    }
    if (samples.count < FEWEST_SAMPLES)
        FAIL("the waveform has only %zu transfers of kind %d and cargo %d on %s", samples.count,
             to.happening, to.cargo, to.cable);
    return median(&samples);
}

static int64_t length(const struct waveform *w, const char *cable, enum happening happening,
                      enum cargo cargo)
{
    return between(w, (struct moment){cable, happening, cargo, START},
                   (struct moment){cable, happening, cargo, END});
}

static struct initiator_costs measure_initiator(const struct waveform *w,
                                                const struct waveform *late, const char *cable)
{
    return (struct initiator_costs){
        .write_byte = length(w, cable, WROTE, CARGO_SUM) / LINK_WORD_SIZE,
        .read_byte = length(w, cable, READ, CARGO_SUM) / LINK_WORD_SIZE,
        .read_ack = length(late, cable, READ, CARGO_ACK),
        .notice = between(w, (struct moment){cable, READ, CARGO_SUM, OFFERED},
                          (struct moment){cable, READ, CARGO_SUM, START})};
}

static int64_t climb(const struct waveform *w, enum cargo cargo)
{
    return between(w, (struct moment){"node0", WROTE, cargo, END},
                   (struct moment){"box1", WROTE, cargo, START});
}

static int64_t descend(const struct waveform *w, enum cargo cargo)
{
    return between(w, (struct moment){"box1", READ, cargo, END},
                   (struct moment){"node0", READ, cargo, OFFERED});
}

static int64_t hop(const struct waveform *w, const char *from, enum happening first, const char *to,
                   enum happening second)
{
    return between(w, (struct moment){from, first, CARGO_OTHER, END},
                   (struct moment){to, second, CARGO_OTHER, END});
}

/* The next frame with a Fetch&Add on the uplink, or on a node's cable; or else the end. */
static const struct transfer *next_cell(const struct waveform *w, const struct transfer *t,
                                        bool on_uplink, enum happening happening)
{
    while (t < w->transfers + w->count && (t->cargo != CARGO_CELL || t->happening != happening ||
                                           on_uplink != !strcmp(t->cable, "box1")))
        t++;
    return t;
}

/*
 * How many of three simultaneous requests go up as one is a race. So each round after a barrier is
 * judged by the number of replies that its first answer gives.
 */
static void measure_combining(const struct waveform *w, struct costs *c)
{
    const struct transfer *end = w->transfers + w->count;
    struct samples joins = {0}, splits = {0};

    for (const struct transfer *t = w->transfers; (t = next_cell(w, t, false, WROTE)) < end;) {
        const struct transfer *passed = next_cell(w, t, true, WROTE);
        const struct transfer *answer = next_cell(w, passed, true, READ);
        const struct transfer *reply = next_cell(w, answer, false, READ);
        const struct transfer *next = next_cell(w, reply, true, WROTE);
        int others = -1;

        for (const struct transfer *r = reply; r < next; r = next_cell(w, r + 1, false, READ))
            others++;
        if (others > 0) {
            samples_add(&joins, (double)(passed->start - t->end - c->climb[CARGO_CELL]) / others);
            samples_add(&splits,
                        (double)(reply->offered - answer->end - c->descend[CARGO_CELL]) / others);
        }
        t = reply;
    }
    if (joins.count < FEWEST_SAMPLES)
        FAIL("the waveform has only %zu rounds in which Fetch&Adds combine", joins.count);
    c->join = median(&joins);
    c->split = median(&splits);
}

struct costs costs_measure(const struct waveform waveforms[WAVEFORMS])
{
    const struct waveform *chain = &waveforms[CHAIN], *fan = &waveforms[FAN],
                          *late = &waveforms[LATE];
    struct costs c = {.node = measure_initiator(chain, late, "node0"),
                      .box = measure_initiator(chain, late, "box1"),
                      .wire_up = hop(chain, "node0", ARRIVED, "box1", ARRIVED),
                      .wire_root = hop(chain, "box1", ARRIVED, "box1", RELEASED),
                      .wire_down = hop(chain, "box1", RELEASED, "node0", RELEASED)};

    for (enum cargo cargo = CARGO_SUM; cargo < CARGO_ACK; cargo++) {
        c.climb[cargo] = climb(chain, cargo);
        c.answer[cargo] = between(chain, (struct moment){"box1", WROTE, cargo, END},
                                  (struct moment){"box1", READ, cargo, OFFERED});
        c.descend[cargo] = descend(chain, cargo);
    }
    c.patience = between(late, (struct moment){"box1", WROTE, CARGO_SUM, END},
                         (struct moment){"node0", READ, CARGO_ACK, OFFERED});
    c.turn = c.patience / PATIENCE_TURNS;
    c.offer = between(fan, (struct moment){"node0", READ, CARGO_SUM, OFFERED},
                      (struct moment){"node1", READ, CARGO_SUM, OFFERED});
    c.take = (climb(fan, CARGO_SUM) - c.climb[CARGO_SUM]) / 2;
    measure_combining(fan, &c);
    /* The engine has little to do for a sum, so the rest of its climb is the uplink's. */
    c.load = c.climb[CARGO_SUM] - c.take;
    return c;
}

static void print_initiator(const char *name, const struct initiator_costs *c)
{
    printf("%s: write %lld and read %lld a byte, acknowledgement %lld, notice %lld\n", name,
           (long long)c->write_byte, (long long)c->read_byte, (long long)c->read_ack,
           (long long)c->notice);
}

void costs_print(const struct costs *c)
{
    print_initiator("node", &c->node);
    print_initiator("uplink", &c->box);
    printf("box: take %lld, offer %lld, load %lld, patience %lld, turn %lld\n", (long long)c->take,
           (long long)c->offer, (long long)c->load, (long long)c->patience, (long long)c->turn);
    for (int cargo = 0; cargo < CARGOES; cargo++)
        printf("%s: climb %lld, answer %lld, descend %lld\n",
               cargo == CARGO_SUM ? "sum" : "Fetch&Add", (long long)c->climb[cargo],
               (long long)c->answer[cargo], (long long)c->descend[cargo]);
    printf("combining: join %lld, split %lld\n", (long long)c->join, (long long)c->split);
    printf("barrier: up %lld, root %lld, down %lld\n", (long long)c->wire_up,
           (long long)c->wire_root, (long long)c->wire_down);
}
