/* The frame codec, with every single fault tried on the frames that are too short for a CRC. */
#include <string.h>

#include "driver/box/link/wire_test.h"
#include "engine/link/initiator.h"
#include "engine/link/shortcut.h"
#include "frame_script.h"
#include "tests/tap.h"

enum { EDGES_MAX = SCRIPT_WRITES };

static struct link_responder responder_at(unsigned received, unsigned queued)
{
    return (struct link_responder){.in_step = true,
                                   .open = true,
                                   .received = received,
                                   .acknowledged = queued - LINK_WINDOW,
                                   .sent = queued,
                                   .queued = queued};
}

/* What the port makes of the wires' levels from its start onward. Gives the number of bits. */
static unsigned gather_bits(const uint8_t *levels, size_t count, uint8_t *frame)
{
    unsigned bits = 0;

    for (size_t i = 1; i < count; i++) {
        if (levels[i] == levels[i - 1])
            continue;
        frame[bits / 8] |= (levels[i] & LINK_DATA) << bits % 8;
        bits++;
    }
    return bits;
}

/* Gives the length of the message that the box accepts, or 0. */
static unsigned hear(struct link_responder r, const uint8_t *levels, size_t count, uint8_t *message)
{
    uint8_t frame[EDGES_MAX / 8 + 1] = {0};
    unsigned bits = gather_bits(levels, count, frame);
    struct link_received received;

    if (bits < 8)
        return 0;
    unsigned size = link_up_size(frame, bits / 8);
    if (size > bits / 8 || link_responder_take(&r, frame, size, &received) != LINK_GOT_MESSAGE)
        return 0;
    memcpy(message, received.bytes, received.length);
    return received.length;
}

static struct script speak(const uint8_t *message, unsigned sequence, unsigned ack, bool phase)
{
    struct script s = script_of(NULL, 0);
    struct link_line line = {.levels = phase ? 7 : LINK_DATA, .gap_ns = LINK_GAP_NS};
    uint8_t frame[LINK_FRAME_MAX];

    link_write_frame(&line, &s.wires, frame, link_up_encode(frame, message, sequence, ack));
    return s;
}

static void test_upward(void)
{
    unsigned intact = 0, out_of_order = 0, tried = 0;

    for (unsigned length = 1; length <= ENGINE_MESSAGE_MAX; length++) {
        for (unsigned first = 0; first < MSG_TYPES; first++, tried++) {
            uint8_t message[LINK_SLOT_BYTES] = {(uint8_t)length, (uint8_t)first};
            uint8_t heard[LINK_SLOT_BYTES];
            for (unsigned i = 2; i <= length; i++)
                message[i] = (uint8_t)(tried * 31 + i * 97);
            struct script s = speak(message, tried & 255, 1, tried & 1);
            intact += hear(responder_at(tried, 1), s.levels, s.writes, heard) == length &&
                      !memcmp(heard, message + 1, length);
            out_of_order += hear(responder_at(tried + 1, 1), s.levels, s.writes, heard) != 0;
        }
    }
    check(intact == tried, "every length and type of message goes up intact");
    check(out_of_order == 0, "a repeated frame is refused");
}

/* The box may start over at any point of a break, and must not be left waiting for more. */
static void test_break(void)
{
    struct script s = script_of(NULL, 0);
    struct link_line line = {.levels = LINK_DATA, .gap_ns = LINK_GAP_NS};
    unsigned starts = 0, ended = 0;

    link_write_break(&line, &s.wires);
    for (size_t start = 1; start < s.writes; start++) {
        uint8_t frame[EDGES_MAX / 8 + 1] = {0};
        if (!(s.levels[start - 1] & ~s.levels[start] & LINK_DATA))
            continue;
        unsigned bytes = gather_bits(s.levels + start, s.writes - start, frame) / 8;
        starts++;
        ended += bytes > 0 && link_up_size(frame, bytes) <= bytes;
    }
    check(starts > 100 && ended == starts, "from wherever it is heard, a break is a whole frame");
}

enum fault { FLIP, PULSE, LOSE, MERGE, STICK, FAULTS };

static size_t spoil(const struct script *s, enum fault fault, unsigned wire, size_t at,
                    uint8_t *levels)
{
    size_t count = 0;
    bool frozen = false;

    for (size_t i = 0; i < s->writes; i++) {
        unsigned level = s->levels[i];
        /* A lost edge takes the next one on that wire with it. */
        if (i == at)
            frozen = fault == LOSE || fault == STICK;
        else if (fault == LOSE && !((level ^ s->levels[at - 1]) & wire))
            frozen = false;
        if (frozen)
            level = (level & ~wire) | (s->levels[at - 1] & wire);
        if (i == at && fault == MERGE)
            continue;
        levels[count++] = (uint8_t)(i == at && fault == FLIP ? level ^ wire : level);
        if (i == at && fault == PULSE) {
            levels[count++] = (uint8_t)(level ^ wire);
            levels[count++] = (uint8_t)level;
        }
    }
    return count;
}

static unsigned count_misheard(const uint8_t *message, unsigned sequence, unsigned ack, bool phase)
{
    struct script s = speak(message, sequence, ack, phase);
    unsigned wrong = 0;

    for (unsigned kind = 0; kind < 2 * FAULTS; kind++) {
        for (size_t at = 1; at < s.writes; at++) {
            uint8_t levels[EDGES_MAX], heard[LINK_SLOT_BYTES];
            size_t count = spoil(&s, kind / 2, kind % 2 ? LINK_STROBE : LINK_DATA, at, levels);
            /* The edges that would complete a short frame are those of the break that follows. */
            for (unsigned i = 0; i < 24; i++, count++)
                levels[count] = levels[count - 1] ^ (i % 2 ? LINK_STROBE : LINK_DATA);
            unsigned length = hear(responder_at(sequence, ack), levels, count, heard);
            wrong += length && (length != 1 || heard[0] != message[1]);
        }
    }
    return wrong;
}

static void test_votes(void)
{
    unsigned wrong = 0;

    for (unsigned code = LINK_UP_SHORT; code < LINK_UP_CODES; code++) {
        const uint8_t message[] = {1, link_forms[code].first};
        for (unsigned state = 0; state < 16 && link_forms[code].size == LINK_VOTE_SIZE; state++)
            wrong += count_misheard(message, state & 1, state >> 1 & 3, state >> 3);
    }
    check(wrong == 0, "no flip, pulse, lost edge or stuck wire turns a vote into another (%u do)",
          wrong);
}

static bool is_token(unsigned header)
{
    return header == LINK_DOWN_FALSE_EVEN || header == LINK_DOWN_FALSE_ODD ||
           header == LINK_DOWN_TRUE_EVEN || header == LINK_DOWN_TRUE_ODD || header == LINK_DOWN_ACK;
}

static unsigned count_false_tokens(unsigned header, unsigned next_symbols)
{
    unsigned stream = header | next_symbols << 8;
    unsigned wrong = 0;

    for (unsigned errors = 1; errors < 256; errors++)
        if (!(errors & 0x55) || !(errors & 0xaa))
            wrong += is_token(header ^ errors);
    for (unsigned at = 0; at < 8; at += 2) {
        unsigned before = header & ((1U << at) - 1);
        unsigned held = at ? header >> (at - 2) & 3 : LINK_BUSY;
        unsigned hurried = (before | stream >> (at + 4) << at) & 255;
        unsigned stalled = (before | (held * 5 | stream >> at << 4) << at) & 255;
        wrong += hurried != header && is_token(hurried);
        wrong += stalled != header && is_token(stalled);
    }
    return wrong;
}

static void test_tokens(void)
{
    /* After a frame the wires show busy, an offer or the barrier. */
    static const uint8_t idle[] = {0xa, 0xe, 0xf, 0x2, 0x6, 0x0, 0x5};
    unsigned wrong = count_false_tokens(LINK_DOWN_LOST, 0xa);

    for (unsigned header = 0; header < 256; header++) {
        for (unsigned i = 0; i < sizeof idle && is_token(header); i++)
            wrong += count_false_tokens(header, idle[i]);
        for (unsigned next = 0; next < 16 && link_down_size(&(uint8_t){header}, 1) > 1; next++)
            wrong += count_false_tokens(header, next);
    }
    check(wrong == 0, "no fault on one wire, and no slip of the clock, makes a false token");
}

static void test_value_shortcut(void)
{
    unsigned alike = 0;

    for (unsigned i = 0; i < 128; i++) {
        uint64_t value = (0xfedcba9876543210 >> i % 64) ^ (i < 64 ? 0 : UINT64_MAX);
        struct link_responder fast = {.in_step = true, .received = i / 2}, slow;
        fast.acknowledged = fast.sent = fast.queued = 3 * i;
        slow = fast;

        struct msg_value message = {MSG_VALUE, i % PROTOCOL_CELL_TAGS, value};
        link_responder_queue(&slow, MSG_VALUE, (const uint8_t *)&message + 1,
                             1 + trimmed_length(value));
        link_responder_compose(&slow, i & 4);
        link_shortcut_value(&fast, i & 4, message.tag, &value);
        alike += fast.sent == slow.sent && fast.queued == slow.queued &&
                 !memcmp(fast.window[3 * i % LINK_SLOTS].frame,
                         slow.window[3 * i % LINK_SLOTS].frame, LINK_FRAME_MAX);
    }
    check(alike == 128, "the shortcut frames a value of any length as the responder does");
}

static bool takes_verdict(unsigned lines_at_offer)
{
    struct link_initiator n = {.stage = LINK_AWAITING, .loaded = true, .written = true};
    struct script s = script_of(&(uint8_t){LINK_DOWN_TRUE_ODD}, 1);

    link_initiator_observe(&n, &s.wires, lines_at_offer);
    return link_initiator_take(&n) != NULL;
}

static void test_versions(void)
{
    struct link_responder r = {0};
    struct link_initiator n = {.stage = LINK_SYNCING, .session = 7};
    struct link_received unused;
    uint8_t frame[LINK_FRAME_MAX] = {link_up_header(LINK_UP_SYNC, 0), LINK_VERSION + 1, LINK_OPEN,
                                     0, 7};

    link_responder_take(&r, frame, link_seal(LINK_SYNC_SEQUENCE, frame, 8), &unused);
    const struct link_slot *answer = link_responder_compose(&r, false);
    unsigned size = answer->size;
    memcpy(frame, answer->frame, size);
    check(!r.open && frame[2] == LINK_VERSION && frame[3] == LINK_OTHER_VERSION,
          "the box answers another version with its own");

    frame[2] = 9;
    struct script s = script_of(frame, link_seal(LINK_SYNC_SEQUENCE, frame, size - 2));
    link_initiator_observe(&n, &s.wires, LINK_OFFER);
    check(n.failure == LINK_FAILED_VERSION && n.box_version == 9, "the node learns that version");
}

static struct wire_finding finding_number(unsigned i)
{
    static const unsigned pairs[3][2] = {{0, 1}, {0, 2}, {1, 2}};
    enum wire_fault fault = (i + 2) / 3;

    if (fault >= WIRE_SWAPPED)
        return (struct wire_finding){fault, pairs[i % 3][0], pairs[i % 3][1]};
    return (struct wire_finding){fault, i % 3, i % 3};
}

static void test_wire_findings(void)
{
    unsigned named = 0;

    for (unsigned i = 0; i < 13 * 13 * 4; i++) {
        struct wire_finding up = finding_number(i / 4 / 13), down = finding_number(i / 4 % 13);
        struct wire_report report;
        for (unsigned lines = 0; lines < 8; lines++)
            report.seen[lines] = (uint8_t)wire_distort(
                &down, i & 1, link_test_pattern[wire_distort(&up, i & 2, lines)]);
        link_explain_wires(&report);
        named += report.outcome == WIRES_EXPLAINED && !memcmp(&report.up, &up, sizeof up) &&
                 !memcmp(&report.down, &down, sizeof down);
    }
    check(named == 13 * 13 * 4, "the wire test tells apart every pair of an up and a down fault");
}

int main(void)
{
    check(link_crc(0, (const uint8_t *)"123456789", 9) == 0x906e, "the CRC is CRC-16/X-25");
    test_upward();
    test_break();
    test_votes();
    test_tokens();
    test_value_shortcut();
    check(takes_verdict(LINK_OFFER) && !takes_verdict(LINK_OFFER | LINK_RELEASE),
          "a verdict counts only if RELEASE stood still");
    test_versions();
    test_wire_findings();
    return done_testing();
}
