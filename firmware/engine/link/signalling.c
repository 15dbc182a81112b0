#include "signalling.h"

enum {
    BYTES_AT_ONCE = 8,
    ANSWER_NS = 10,  /* what the box needs, beyond one gap, to answer an edge */
    CHOICE_NS = 20,  /* and to tell a write from a read; it takes twice that to begin a read */
    BREAK_TAIL = 24, /* bits: enough to finish a byte and then make a bad header */
};

static void put(struct link_line *line, struct link_wires *wires, unsigned levels, uint32_t gap_ns)
{
    line->levels = (uint8_t)levels;
    wires->write(wires, &line->levels, 1, gap_ns);
}

/* DATA carries the bit; STROBE changes whenever DATA does not. So each bit is one edge. */
static inline unsigned after_bit(unsigned levels, unsigned bit)
{
    return levels ^ (LINK_STROBE - ((levels ^ bit) & LINK_DATA));
}

static void begin(struct link_line *line, struct link_wires *wires)
{
    wires->pause(wires, line->gap_ns);
    put(line, wires, line->levels & ~LINK_DATA, line->gap_ns);
}

static void rest(struct link_line *line, struct link_wires *wires)
{
    if (!(line->levels & LINK_DATA))
        put(line, wires, line->levels | LINK_DATA, line->gap_ns);
    if (!(line->levels & LINK_STROBE) != !(line->levels & LINK_ARRIVE))
        put(line, wires, line->levels ^ LINK_STROBE, line->gap_ns);
}

/* The levels are worked out first, so that a slow processor can write them at full pace. */
void link_write_frame(struct link_line *line, struct link_wires *wires, const uint8_t *frame,
                      unsigned size)
{
    uint8_t out[8 * LINK_FRAME_MAX];
    uint8_t *next = out;
    unsigned levels = line->levels & ~LINK_DATA;

    for (const uint8_t *end = frame + size; frame != end; next += 8) {
        unsigned byte = *frame++;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            next[i] = (uint8_t)(levels = after_bit(levels, byte >> i));
    }
    begin(line, wires);
    put(line, wires, after_bit(line->levels, 0), line->gap_ns + CHOICE_NS);
    line->levels = (uint8_t)levels;
    wires->write(wires, out + 1, 8 * size - 1, line->gap_ns);
    rest(line, wires);
}

/* Each edge of DATA brings two bits. Starting from low, it is low again after each byte. */
unsigned link_read_frame(struct link_line *line, struct link_wires *wires, uint8_t *frame)
{
    enum { SYMBOL = LINK_REPLY | LINK_ATTN };
    uint32_t settle_ns = line->gap_ns + ANSWER_NS;
    uint8_t clock[LINK_SYMBOLS_PER_BYTE * BYTES_AT_ONCE], in[sizeof clock];
    unsigned have = 0, size = 1;

    begin(line, wires);
    for (unsigned i = 0; i < sizeof clock; i += 2) {
        clock[i] = line->levels | LINK_DATA;
        clock[i + 1] = line->levels;
    }
    wires->exchange(wires, clock, in, 1, settle_ns + 2 * CHOICE_NS);
    for (unsigned done = 1; have < size; done = 0) {
        unsigned bytes = size - have < BYTES_AT_ONCE ? size - have : BYTES_AT_ONCE;
        wires->exchange(wires, clock + done, in + done, LINK_SYMBOLS_PER_BYTE * bytes - done,
                        settle_ns);
        for (const uint8_t *s = in; bytes--; s += LINK_SYMBOLS_PER_BYTE)
            frame[have++] = (uint8_t)((s[0] & SYMBOL) | (s[1] & SYMBOL) << 2 |
                                      (s[2] & SYMBOL) << 4 | s[3] << 6);
        size = link_down_size(frame, have);
    }
    put(line, wires, line->levels | LINK_DATA, settle_ns + ANSWER_NS / 2);
    line->release_highs =
        in[0] / LINK_RELEASE + in[1] / LINK_RELEASE + in[2] / LINK_RELEASE + in[3] / LINK_RELEASE;
    return size;
}

void link_write_break(struct link_line *line, struct link_wires *wires)
{
    /* The wires take turns. That runs out the longest read, and overruns the longest write. */
    begin(line, wires);
    for (unsigned i = 0; i < 8 * (LINK_FRAME_MAX + 1) - 1; i++)
        put(line, wires, line->levels ^ (i % 2 ? LINK_DATA : LINK_STROBE), 2 * line->gap_ns);

    /* The box may have started over in the middle of that, so give it one more bad frame. */
    begin(line, wires);
    for (unsigned i = 0; i < BREAK_TAIL; i++)
        put(line, wires, line->levels ^ LINK_STROBE, 2 * line->gap_ns);
    rest(line, wires);
}

unsigned link_seize(struct link_line *line, struct link_wires *wires)
{
    uint8_t seen;

    line->levels &= ~LINK_DATA;
    wires->exchange(wires, &line->levels, &seen, 1, 8 * line->gap_ns);
    return seen;
}

void link_abandon(struct link_line *line, struct link_wires *wires)
{
    begin(line, wires);
    put(line, wires, LINK_STROBE, line->gap_ns);
}

void link_write_phase(struct link_line *line, struct link_wires *wires, bool phase)
{
    put(line, wires, (line->levels & LINK_DATA) | (phase ? LINK_STROBE | LINK_ARRIVE : 0), 0);
}
