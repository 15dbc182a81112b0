#include "waveform.h"

#include "engine/link/frame.h"
#include "tests/driver/conformance/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DATA, STROBE, ARRIVE, REPLY, ATTN, RELEASE, WIRES };
enum { CABLES = 16, STALL_NS = 10000 };

struct decoder {
    enum { IDLE, BEGUN, WRITING, READING } state;
    bool level[WIRES];
    int64_t moved, shown; /* the last edge going up, and coming down */
    unsigned bits;
    uint8_t frame[LINK_FRAME_MAX + 8];
    struct transfer transfer;
};

static void record(struct waveform *w, struct transfer transfer)
{
    if ((w->count & (w->count - 1)) == 0) {
        w->transfers = realloc(w->transfers, (2 * w->count + 1) * sizeof transfer);
        REQUIRE(w->transfers);
    }
    w->transfers[w->count++] = transfer;
}

static enum cargo cargo_of(const uint8_t *frame, bool up)
{
    if (up) {
        unsigned code = link_up_code(frame[0]);
        return code == LINK_UP_AGAIN_WORD ? CARGO_SUM
               : code == LINK_UP_CELL     ? CARGO_CELL
                                          : CARGO_OTHER;
    }
    if (frame[0] == LINK_DOWN_WORD_EVEN || frame[0] == LINK_DOWN_WORD_ODD)
        return CARGO_SUM;
    if (frame[0] == LINK_DOWN_LONG && frame[1] & LINK_LONG_LENGTH && frame[2] == MSG_VALUE)
        return CARGO_CELL;
    return frame[0] == LINK_DOWN_ACK ? CARGO_ACK : CARGO_OTHER;
}

static void take_bits(struct waveform *w, struct decoder *d, unsigned bits, int64_t now)
{
    bool up = d->state == WRITING;

    d->frame[d->bits / 8] |= (uint8_t)(bits << d->bits % 8);
    d->bits += up ? 1 : 2;
    unsigned have = d->bits / 8;
    if (d->bits % 8 || have < (up ? link_up_size(d->frame, have) : link_down_size(d->frame, have)))
        return;
    d->transfer.happening = up ? WROTE : READ;
    d->transfer.cargo = cargo_of(d->frame, up);
    d->transfer.bytes = have;
    d->transfer.end = now;
    record(w, d->transfer);
    d->state = IDLE;
}

static void follow_clock(struct waveform *w, struct decoder *d, unsigned wire, int64_t now)
{
    /* A break is no frame, and the pause after it puts the decoder back in step. */
    if (now - d->moved > STALL_NS)
        d->state = IDLE;
    d->moved = now;
    if (d->state == IDLE && wire == DATA && !d->level[DATA]) {
        d->state = BEGUN;
        d->bits = 0;
        d->transfer.start = now;
        d->transfer.offered = d->shown;
        memset(d->frame, 0, sizeof d->frame);
    } else if (d->state == BEGUN) {
        d->state = wire == DATA ? READING : WRITING;
        d->bits = d->state == WRITING;
    } else if (d->state == WRITING) {
        take_bits(w, d, d->level[DATA], now);
    } else if (d->state == READING && wire == DATA) {
        take_bits(w, d, d->level[REPLY] | (unsigned)d->level[ATTN] << 1, now);
    }
}

static void follow(struct waveform *w, struct decoder *d, unsigned wire, bool level, int64_t now)
{
    if (d->level[wire] == level)
        return;
    d->level[wire] = level;
    if (wire == DATA || wire == STROBE) {
        follow_clock(w, d, wire, now);
    } else if (wire == REPLY || wire == ATTN) {
        d->shown = now;
    } else {
        struct transfer edge = d->transfer;
        edge.happening = wire == ARRIVE ? ARRIVED : RELEASED;
        edge.cargo = CARGO_OTHER;
        edge.start = edge.end = now;
        record(w, edge);
    }
}

struct waveform waveform_read(const char *path)
{
    struct decoder decoders[CABLES] = {0};
    struct waveform w = {0};
    unsigned long cables = 0;
    int64_t now = 0;
    char line[128];
    FILE *file = fopen(path, "r");

    if (!file)
        FAIL("cannot read %s", path);
    while (fgets(line, sizeof line, file)) {
        if (line[0] == '#') {
            now = strtoll(line + 1, NULL, 10);
        } else if (line[0] == '0' || line[0] == '1') {
            unsigned long signal = strtoul(line + 2, NULL, 10);
            REQUIRE(signal < cables * WIRES);
            follow(&w, &decoders[signal / WIRES], signal % WIRES, line[0] == '1', now);
        } else if (cables < CABLES) {
            cables += sscanf(line, "$scope module %15s", decoders[cables].transfer.cable) == 1;
        }
    }
    fclose(file);
    return w;
}
