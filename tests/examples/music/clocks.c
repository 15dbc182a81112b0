/* The allowances for latency and drift, against modelled sound cards. */
#include "examples/music/stream.h"
#include "examples/music/tone.h"
#include "tests/tap.h"

#include <math.h>
#include <stdlib.h>

static double uniform(double most)
{
    return drand48() * most;
}

static const message_t strike = {.status = NOTE_ON, .size = 2, .data = {100, 127}};
static const message_t release = {.status = NOTE_OFF, .size = 2, .data = {100}};

typedef struct {
    double drift;   /* how much faster than its nominal rate it plays */
    double buffer;  /* seconds */
    double latency; /* seconds after the card */
    int coarseness; /* it reports its position in steps of this many frames */
} card_model_t;

/* Plays a short note every two seconds. Returns the worst error in when one reaches the ear. */
static double worst_error(card_model_t card, double minutes, bool keep_reading, int *heard)
{
    double rate = SYNTH_RATE * (1 + card.drift), worst = 0, due = 0, next_note = 2;
    stream_t stream;
    stream_init(&stream, tone_open(1, 0.5), card.latency);
    *heard = 0;
    for (double now = 0; now < minutes * 60;) {
        frame_t block[SYNTH_BLOCK];
        double first = (double)stream.position;
        stream_render(&stream, block);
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
            stream_add(&stream, &strike, true, due);
            stream_add(&stream, &release, true, due + 0.01);
        }
    }
    synth_close(stream.synth);
    stream_free(&stream);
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
    stream_init(&stream, tone_open(1, 0.5), 0);
    stream_render(&stream, block);
    stream_observe(&stream, 5, SYNTH_BLOCK);
    stream_add(&stream, &strike, true, 4.9);
    stream_render(&stream, block);
    check(stream.late_notes == 1 && block[0].left == 0 && block[SYNTH_BLOCK - 1].left != 0,
          "a late note is counted, and starts at once from silence");
    synth_close(stream.synth);
    stream_free(&stream);
}

int main(void)
{
    srand48(1);
    test_cards();
    test_late_note();
    return done_testing();
}
