/*
 * A libFuzzer target. While a job runs, it hands either end of a cable the input's bytes: raw, or
 * as frames with the right CRC. Nothing may crash or loop, and a fresh job must work afterwards.
 */
#include "wired_cluster.h"

#include <string.h>

enum { NODES = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each record is an action, a length, and that many bytes. Gives the bytes that it used. */
static size_t play(struct wired_cluster *w, struct script *s, const uint8_t *data, size_t size)
{
    struct wired_link *l = &w->links[0];
    bool up = data[0] & 1, sealed = data[0] & 6;
    unsigned length = 1 + data[1] % (FRAME_MAX - 3U);
    struct frame frame = {0};

    if (data[0] & 0x80) {
        script_run_for(s, data[1] % 8);
        return 2;
    }
    memcpy((uint8_t *)&frame + sealed, data + 2, length < size - 2 ? length : size - 2);
    if (sealed) {
        frame.count = (uint8_t)(FRAME_MIN - 1 + (length & ~1U));
        frame_seal(&frame,
                   link_window_seed(up ? &l->responder.window : &l->initiator.window, &frame));
    }

    unsigned count = sealed ? frame_size(&frame) : length + 1;
    if (up) {
        l->cable.port.write(&l->cable.port, &frame, count, LINK_UP_PERIOD_NS);
    } else if (!pio_model_is_sending(&l->cable.pio)) {
        pio_model_offer(&l->cable.pio, &frame, count, !(data[0] & 8));
        l->cable.pio.outputs ^= data[0] & 16 ? WIRE_RELEASE : 0;
    }
    return 2 + length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct step barrier = {.function = BARRIER},
                             sum = {REDUCE, PAPERS_I32, PAPERS_SUM, 1, 1};
    struct wired_cluster *w = wired_cluster_new(NODES, 1);
    struct script *s = script_new(w->cluster, NODES, false);

    s->percent = 100;
    s->unchecked = true;
    w->bare = size > 0 && data[0] & 2;
    if (size > 0 && data[0] & 1)
        wired_cluster_run(w, s, NULL);
    for (int i = 0; i < 4; i++)
        script_step(s, s->job, i % 2 ? sum : barrier);
    for (size_t at = 1; at + 2 <= size;)
        at += play(w, s, data + at, size - at);
    script_run_for(s, 4);
    script_free(s);

    w->bare = false;
    w->frames = w->tokens = (struct damage_tally){0};
    s = script_new(w->cluster, NODES, false);
    s->percent = 100;
    script_step(s, s->job, barrier);
    script_step(s, s->job, sum);
    REQUIRE(wired_cluster_run(w, s, NULL) && script_has_succeeded(s));
    script_free(s);
    wired_cluster_free(w);
    return 0;
}
