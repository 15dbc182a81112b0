/*
 * libFuzzer target: any bytes, as frames for the box's end and then for the node's. A fuzzer seldom
 * guesses a CRC, so a byte before each frame says whether to mend it.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/link/initiator.h"
#include "engine/link/shortcut.h"
#include "frame_script.h"

enum { MEND = 1, AS_SYNC = 2, ACT = 4, EXPRESS = 8 };

/* A copy of just the frame's size, so that the sanitizer sees any reach beyond it. */
static uint8_t *cut_frame(const uint8_t *data, unsigned size, unsigned flags, unsigned sequence)
{
    uint8_t *frame = malloc(size ? size : 1);

    assert(frame && size <= LINK_FRAME_MAX);
    memcpy(frame, data, size ? size : 1);
    if (flags & MEND && size > LINK_VOTE_SIZE)
        link_seal(flags & AS_SYNC ? LINK_SYNC_SEQUENCE : sequence, frame, size - 2);
    else if (flags & MEND && size == LINK_VOTE_SIZE)
        frame[1] = link_vote_check(sequence, frame[0]);
    return frame;
}

static bool suits_shortcut(const struct link_responder *r, const uint8_t *frame, unsigned size)
{
    uint32_t aligned[3] = {0}, words[2];

    if (link_up_code(frame[0]) < LINK_UP_SHORT || !size || !r->in_step || r->sent != r->queued)
        return false;
    memcpy(aligned, frame, size);
    return link_shortcut_check(r, (const uint8_t *)aligned, size / 4, words);
}

static void take_at_box(struct link_responder *r, uint8_t *frame, unsigned size, unsigned flags)
{
    struct link_received message;

    if (flags & EXPRESS && size == LINK_VOTE_SIZE && r->in_step && !link_responder_has_frame(r) &&
        (frame[0] | (unsigned)frame[1] << 8) == link_shortcut_expect(r, LINK_UP_VOTE)) {
        link_shortcut_voted(r, flags & ACT);
        return;
    }
    bool is_shortcut = suits_shortcut(r, frame, size);
    enum link_event event = link_responder_take(r, frame, size, &message);
    assert(!is_shortcut || event == LINK_GOT_MESSAGE);
    if (event == LINK_GOT_MESSAGE) {
        assert(r->open && message.length >= 1 && message.length <= ENGINE_MESSAGE_MAX);
        if (link_responder_has_room(r))
            link_responder_queue(r, message.bytes[0], message.bytes + 1, message.length - 1);
    }
    assert(link_responder_has_frame(r)); /* or the node would never get its turn back */
}

static void fuzz_box(const uint8_t *data, size_t left)
{
    struct link_responder r = {.in_step = true, .open = true};

    while (left >= 2) {
        unsigned flags = *data++;
        unsigned size = link_up_size(data, (unsigned)--left);
        if (size > left)
            return;
        uint8_t *frame = cut_frame(data, size, flags, r.received);
        take_at_box(&r, frame, size, flags);
        free(frame);
        if (flags & ACT && link_responder_has_frame(&r)) {
            const struct link_slot *answer = link_responder_compose(&r, false);
            assert(answer->size == link_down_size(answer->frame, answer->size));
        }
        assert(r.queued - r.acknowledged <= LINK_WINDOW);
        assert(r.sent - r.acknowledged <= r.queued - r.acknowledged);
        data += size;
        left -= size;
    }
}

static void fuzz_node(const uint8_t *data, size_t left)
{
    struct link_initiator n = {.open = true, .line = {.levels = LINK_DATA, .gap_ns = LINK_GAP_NS}};

    while (left >= 2 && n.stage != LINK_FAILED) {
        unsigned flags = *data++;
        unsigned size = link_down_size(data, (unsigned)--left);
        if (size > left)
            return;
        uint8_t *frame = cut_frame(data, size, flags, n.received);
        struct script s = script_of(frame, size);
        if (flags & EXPRESS && !n.loaded)
            link_initiator_load(&n, frame, size < ENGINE_MESSAGE_MAX ? size : ENGINE_MESSAGE_MAX);
        link_initiator_speak(&n, &s.wires);
        link_initiator_observe(&n, &s.wires, LINK_OFFER);
        link_initiator_watch(&n, &s.wires, 0);
        free(frame);
        assert((uint8_t)(n.received - n.taken) <= LINK_WINDOW && n.line.levels & LINK_DATA);
        const uint8_t *message = flags & ACT ? link_initiator_take(&n) : NULL;
        assert(!message || (message[0] >= 1 && message[0] <= ENGINE_MESSAGE_MAX));
        data += size;
        left -= size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_box(data, size);
    fuzz_node(data, size);
    return 0;
}
