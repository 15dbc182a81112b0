#include "frame.h"

#define ENTRY LINK_CRC_ENTRY
#define ROW4(i) ENTRY(i), ENTRY((i) + 1), ENTRY((i) + 2), ENTRY((i) + 3)
#define ROW16(i) ROW4(i), ROW4((i) + 4), ROW4((i) + 8), ROW4((i) + 12)
#define ROW64(i) ROW16(i), ROW16((i) + 16), ROW16((i) + 32), ROW16((i) + 48)

const uint16_t link_crc_table[256] = {ROW64(0), ROW64(64), ROW64(128), ROW64(192)};

unsigned link_crc(unsigned sequence, const uint8_t *bytes, unsigned count)
{
    const uint8_t *end = bytes + count;
    unsigned crc = 0xffff ^ sequence;

    /* Two at a time, since the box spends a third of a byte's time in going round. */
    if (count & 1)
        crc = link_crc_byte(crc, *bytes++);
    for (; bytes != end; bytes += 2)
        crc = link_crc_byte(link_crc_byte(crc, bytes[0]), bytes[1]);
    return crc ^ 0xffff;
}

const struct link_form link_forms[LINK_UP_CODES] = {
    [LINK_UP_POLL] = {3, 0},
    [LINK_UP_SYNC] = {3 + sizeof(struct link_sync), 0},
    [LINK_UP_PARKED] = {3, 0},
    [LINK_UP_VOTE] = {LINK_VOTE_SIZE, MSG_ANY_FALSE},
    {LINK_VOTE_SIZE, MSG_ANY_TRUE},
    {LINK_VOTE_SIZE, MSG_ALL_FALSE},
    {LINK_VOTE_SIZE, MSG_ALL_TRUE},
    [LINK_UP_BARRIER] = {LINK_VOTE_SIZE, MSG_BARRIER},
    [LINK_UP_AGAIN] = {LINK_VOTE_SIZE, MSG_AGAIN},
    [LINK_UP_AGAIN_WORD] = {LINK_WORD_SIZE, MSG_AGAIN},
    [LINK_UP_AGAIN_PAIR] = {LINK_PAIR_SIZE, MSG_AGAIN},
    [LINK_UP_GROUP_BARRIER] = {4, MSG_BARRIER | MSG_IN_GROUP},
    [LINK_UP_RECALL] = {LINK_VOTE_SIZE, MSG_RECALL},
    {LINK_VOTE_SIZE, MSG_RECALL + 1},
    [LINK_UP_PICK] = {LINK_WORD_SIZE, MSG_PICK},
    {LINK_WORD_SIZE, MSG_PICK + 1},
    {LINK_WORD_SIZE, MSG_PICK + 2},
    {LINK_WORD_SIZE, MSG_PICK + 3},
    [LINK_UP_CELL] = {LINK_WORD_SIZE, MSG_CELL},
    [LINK_UP_RECALL_LAST] = {LINK_VOTE_SIZE, MSG_RECALL + 2},
    [LINK_UP_RECALL_WORD] = {LINK_WORD_SIZE, MSG_RECALL},
    {LINK_WORD_SIZE, MSG_RECALL + 1},
    {LINK_WORD_SIZE, MSG_RECALL + 2},
    [LINK_UP_RECALL_PAIR] = {LINK_PAIR_SIZE, MSG_RECALL},
    {LINK_PAIR_SIZE, MSG_RECALL + 1},
    {LINK_PAIR_SIZE, MSG_RECALL + 2},
};

/* Each pair of a fault on the way up and one on the way down turns this into a different table. */
const uint8_t link_test_pattern[8] = {7, 0, 5, 4, 2, 1, 3, 6};

static unsigned short_code(const uint8_t *message)
{
    unsigned size = message[0] == 1 ? LINK_VOTE_SIZE : message[0] + 2U;

    for (unsigned code = LINK_UP_SHORT; code < LINK_UP_CODES; code++)
        if (link_forms[code].size == size && link_forms[code].first == message[1])
            return code;
    return LINK_UP_LONG;
}

unsigned link_up_encode(uint8_t *frame, const uint8_t *message, unsigned sequence,
                        unsigned acknowledged)
{
    unsigned length = message[0];
    unsigned code = length ? short_code(message) : LINK_UP_PARKED;

    frame[0] = link_up_header(code, acknowledged);
    if (code == LINK_UP_PARKED)
        return link_seal(sequence, frame, 1);
    if (code == LINK_UP_LONG) {
        link_copy(frame + 1, message, length + 1);
        return link_seal(sequence, frame, length + 2);
    }
    if (length == 1) {
        frame[1] = link_vote_check(sequence, frame[0]);
        return LINK_VOTE_SIZE;
    }
    link_copy(frame + 1, message + 2, length - 1);
    return link_seal(sequence, frame, length);
}

unsigned link_down_size(const uint8_t *frame, unsigned have)
{
    if (frame[0] == LINK_DOWN_WORD_EVEN || frame[0] == LINK_DOWN_WORD_ODD)
        return LINK_WORD_SIZE;
    if (frame[0] == LINK_DOWN_PAIR_EVEN || frame[0] == LINK_DOWN_PAIR_ODD)
        return LINK_PAIR_SIZE;
    if (frame[0] != LINK_DOWN_LONG)
        return 1;
    if (have < 2 || (frame[1] & LINK_LONG_LENGTH) > ENGINE_MESSAGE_MAX)
        return 2;
    return (frame[1] & LINK_LONG_LENGTH) + 4U;
}
