/* The allowances for latency and drift, against modelled sound cards and clocks. */
#include "examples/music/stream.h"
#include "examples/music/timebase.h"
#include "tests/tap.h"

#include <math.h>
#include <stdlib.h>

static double uniform(double most)
{
    return drand48() * most;
}

typedef struct {
    double drift;   /* how much faster than its nominal rate it plays */
    double buffer;  /* seconds */
    double latency; /* seconds after the card */
    int coarseness; /* it reports its position in steps of this many frames */
} card_model_t;

/* Plays a short note every two seconds. Returns the worst error in when one reaches the ear. */
static double worst_error(card_model_t card, double minutes, bool keep_reading, int *heard)
{
    const note_t note = {.length = 0.01, .key = 100, .velocity = 127};
    double rate = SYNTH_RATE * (1 + card.drift), worst = 0, due = 0, next_note = 2;
    stream_t stream;
    stream_init(&stream, 1, card.latency);
    *heard = 0;
    for (double now = 0; now < minutes * 60;) {
        frame_t block[SYNTH_BLOCK];
        double first = (double)stream.synth.position;
        synth_render(&stream.synth, block);
        for (int i = 0; i < SYNTH_BLOCK && due > 0; i++) {
            if (block[i].left != 0) {
                worst = fmax(worst, fabs((first + i) / rate + card.latency - due));
                due = 0;
                ++*heard;
            }
        }
        now = fmax(now, (first + SYNTH_BLOCK) / rate - card.buffer + uniform(0.004));
        double played = floor(now * rate / card.coarseness) * card.coarseness;
        if (keep_reading || now < 1)
            stream_observe(&stream, now, first + SYNTH_BLOCK - played);
        if (now >= next_note) {
            due = now + 0.4;
            next_note += 2;
            stream_add(&stream, &note, due);
        }
    }
    synth_free(&stream.synth);
    return worst;
}

static void test_cards(void)
{
    const card_model_t cards[] = {
        {200e-6, 0.02, 0, 1}, {-200e-6, 0.15, 0, 8}, {50e-6, 0.08, 0.2, 44}};
    int heard;
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        double worst = worst_error(cards[i], 10, true, &heard);
        check(heard == 299 && worst < 1e-3,
              "a card off by %+g ppm, %g ms from the ear, is within %.2f ms for 10 minutes",
              cards[i].drift * 1e6, (cards[i].buffer + cards[i].latency) * 1e3, worst * 1e3);
    }
    double adrift = worst_error(cards[0], 2, false, &heard);
    check(adrift > 0.02, "with no readings it is %.0f ms out in 2 minutes", adrift * 1e3);
}

static void test_late_note(void)
{
    stream_t stream;
    frame_t block[SYNTH_BLOCK];
    stream_init(&stream, 1, 0);
    synth_render(&stream.synth, block);
    stream_observe(&stream, 5, SYNTH_BLOCK);
    stream_add(&stream, &(note_t){.length = 1, .key = 69, .velocity = 127}, 4.9);
    synth_render(&stream.synth, block);
    check(stream.late_notes == 1 && block[0].left == 0 && block[SYNTH_BLOCK - 1].left != 0,
          "a late note is counted, and starts at once from silence");
    synth_free(&stream.synth);
}

/* Calls take up to 20 us, and one wake-up in twenty is up to 10 ms late. */
static passage_t pass(double entered, double released, double offset)
{
    double delay = uniform(20e-6) + (uniform(1) < 0.05 ? uniform(0.01) : 0);
    return (passage_t){entered + offset, released + delay + offset};
}

/* Two nodes meet twice at each beat, four beats a second, for an hour. Returns the worst error. */
static double worst_offset_error(double start, double drift)
{
    double offset = 0, worst = 0;
    for (int beat = 0; beat < 4 * 3600; beat++) {
        double now = beat / 4.0, truth = start + drift * now;
        passage_t node = pass(now - uniform(0.2), now, truth);
        passage_t node_0 = pass(now - uniform(0.2), now, 0);
        offset = timebase_correct(offset, node, node_0);
        double both = fmax(node.left - truth, node_0.left);
        offset = timebase_correct(offset, pass(node.left - truth, both, truth),
                                  pass(node_0.left, both, 0));
        if (beat >= 4)
            worst = fmax(worst, fabs(offset - truth));
    }
    return worst;
}

int main(void)
{
    srand48(1);
    test_cards();
    test_late_note();
    check(worst_offset_error(0, 0) == 0, "nodes that share a clock keep an offset of 0");
    for (int sign = -1; sign <= 1; sign += 2) {
        double worst = worst_offset_error(sign * 86400.0, sign * 100e-6);
        check(worst < 250e-6, "a clock a day and %+d ppm out is tracked within %.0f us for an hour",
              sign * 100, worst * 1e6);
    }
    return done_testing();
}
