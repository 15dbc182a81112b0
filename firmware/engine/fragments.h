/* A message too long for a port goes as PART fragments and then a LAST one. */
#ifndef ENGINE_FRAGMENTS_H
#define ENGINE_FRAGMENTS_H

#include "protocol.h"

/* A message in two parts, so that a long body need not be copied behind its head. */
struct outgoing {
    const uint8_t *head, *body;
    unsigned head_length, body_length;
    unsigned sent;
};

/* The length of what fragment_write() will write next; 0 once all is written. */
unsigned fragment_length(const struct outgoing *message);
void fragment_write(struct outgoing *message, uint8_t *to);

struct assembly {
    _Alignas(4) uint16_t length; /* so the message lies as in a frame */
    uint8_t bytes[PROTOCOL_LONG_MAX];
};

/* Takes a PART or LAST. Gives the whole message's length once it is complete, 0 before, or -1. */
int fragment_collect(struct assembly *assembly, const uint8_t *fragment, unsigned length);

#endif
