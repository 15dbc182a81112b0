/*
 * The responder's commonest exchanges in the fewest cycles. Each has the effect of a take, or of a
 * queue and a compose, on a port that is in step and has no frame to send. They accept only frames
 * that acknowledge all that was queued; anything else is left for link_responder_take().
 */
#ifndef LINK_SHORTCUT_H
#define LINK_SHORTCUT_H

#include "responder.h"

typedef uint16_t __attribute__((may_alias)) link_half;
typedef uint32_t __attribute__((may_alias)) link_word;

/* The two bytes that a one-byte message with this code must come as. */
LINK_UNROLLED unsigned link_shortcut_expect(const struct link_responder *r, unsigned code)
{
    unsigned header = link_up_header(code, r->queued);

    return header | (unsigned)link_vote_check(r->received, header) << 8;
}

/* How the frame of MSG_ANY_FALSE + `vote` differs from that of MSG_ANY_FALSE, in any state. */
#define LINK_VOTE_DIFFERENCE(vote) ((vote) << 1 | (LINK_CRC_ENTRY((vote) << 1) & 0xff00))

/* Accounts for a vote and for its answer, once that is on its way. */
LINK_UNROLLED void link_shortcut_voted(struct link_responder *r, bool verdict)
{
    uint32_t queued = r->queued;

    r->window[queued % LINK_SLOTS].shape = verdict ? LINK_AS_TRUE : LINK_AS_FALSE;
    r->acknowledged = queued;
    r->sent = r->queued = queued + 1;
    r->received++;
}

LINK_UNROLLED bool link_shortcut_suits(const struct link_responder *r, unsigned header)
{
    return !((header ^ r->queued << 6) & 0xc1);
}

/* True if a long frame, whose length is valid, is good. */
LINK_UNROLLED bool link_shortcut_check_long(const struct link_responder *r, const uint8_t *frame)
{
    return link_shortcut_suits(r, frame[0]) &&
           link_intact((uint8_t)r->received, frame, frame[1] + 4U);
}

/* True if a word-aligned short frame of `count` (0 to 2) words is good. Copies them out. */
LINK_UNROLLED bool link_shortcut_check(const struct link_responder *r, const uint8_t *frame,
                                       unsigned count, uint32_t *words)
{
    const link_word *from = (const link_word *)frame;
    unsigned header = frame[0];

    if (!link_shortcut_suits(r, header))
        return false;
    if (count == 0)
        return frame[1] == link_vote_check(r->received, header);
    for (unsigned i = 0; i < count; i++)
        words[i] = from[i] >> 8 | from[i + 1] << 24;
    return (uint16_t)(from[count] >> 8) ==
           link_crc_words((uint8_t)r->received, header, words, count);
}

/* Accounts for such a frame, whose answer must follow. */
LINK_UNROLLED void link_shortcut_take(struct link_responder *r)
{
    r->acknowledged = r->queued;
    r->received++;
}

/* Answers the frame just taken with MSG_RESULT and `count` (1 or 2) words. */
LINK_UNROLLED struct link_slot *link_shortcut_answer(struct link_responder *r,
                                                     const uint32_t *words, unsigned count)
{
    uint32_t sequence = r->queued;
    struct link_slot *slot = &r->window[sequence % LINK_SLOTS];
    unsigned header = link_result_header(count, r->received);
    link_half *to = (link_half *)(slot->frame + 1);

    r->sent = r->queued = sequence + 1;
    slot->shape = (uint8_t)(LINK_AS_LONG + count);
    slot->size = (uint8_t)(4 * count + 3);
    slot->frame[0] = (uint8_t)header;
    to[2 * count] = (uint16_t)link_crc_words((uint8_t)sequence, header, words, count);
    for (unsigned i = 0; i < count; i++) {
        to[2 * i] = (uint16_t)words[i];
        to[2 * i + 1] = (uint16_t)(words[i] >> 16);
    }
    return slot;
}

/* Answers it with MSG_VALUE, in a long frame that tells the level of RELEASE as `phase`. */
LINK_UNROLLED struct link_slot *link_shortcut_value(struct link_responder *r, bool phase,
                                                    unsigned tag, const uint64_t *value)
{
    uint32_t sequence = r->queued;
    struct link_slot *slot = &r->window[sequence % LINK_SLOTS];
    unsigned bytes = trimmed_length(*value);
    const uint8_t head[] = {LINK_DOWN_LONG, link_long_info(VALUE_HEAD + bytes, r->received, phase),
                            MSG_VALUE, (uint8_t)tag};
    const uint8_t *from = (const uint8_t *)value;
    uint8_t *to = slot->frame;
    unsigned crc = 0xffff ^ (uint8_t)sequence;

    r->sent = r->queued = sequence + 1;
    slot->shape = LINK_AS_LONG;
    slot->size = (uint8_t)(sizeof head + bytes + 2);
#pragma GCC unroll 4
    for (unsigned i = 0; i < sizeof head; i++)
        crc = link_crc_byte(crc, *to++ = head[i]);
    do
        crc = link_crc_byte(crc, *to++ = *from++);
    while (--bytes);
    to[0] = (uint8_t)~crc;
    to[1] = (uint8_t)(~crc >> 8);
    return slot;
}

#endif
