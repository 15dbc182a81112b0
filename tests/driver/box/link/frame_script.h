/* Wires with no box behind them: they record what is written, and play back given bytes. */
#ifndef TESTS_DRIVER_BOX_LINK_FRAME_SCRIPT_H
#define TESTS_DRIVER_BOX_LINK_FRAME_SCRIPT_H

#include <stddef.h>

#include "engine/link/signalling.h"

enum { SCRIPT_WRITES = 600 }; /* a break, or the longest frame, and some to spare */

struct script {
    struct link_wires wires;
    const uint8_t *bytes; /* what reads bring; zeros after the end */
    size_t size, symbols;
    uint8_t levels[SCRIPT_WRITES]; /* the first writes since `writes` was cleared */
    size_t writes;
};

static void script_write(struct link_wires *wires, const uint8_t *out, unsigned count,
                         uint32_t gap_ns)
{
    struct script *s = (struct script *)wires;

    (void)gap_ns;
    for (unsigned i = 0; i < count && s->writes < sizeof s->levels; i++)
        s->levels[s->writes++] = out[i];
}

static void script_exchange(struct link_wires *wires, const uint8_t *out, uint8_t *in,
                            unsigned count, uint32_t gap_ns)
{
    struct script *s = (struct script *)wires;

    (void)out, (void)gap_ns;
    for (unsigned i = 0; i < count; i++, s->symbols++)
        in[i] = s->symbols / 4 < s->size ? s->bytes[s->symbols / 4] >> s->symbols % 4 * 2 & 3 : 0;
}

static void script_pause(struct link_wires *wires, uint32_t gap_ns)
{
    (void)wires, (void)gap_ns;
}

static inline struct script script_of(const uint8_t *bytes, size_t size)
{
    return (struct script){{script_write, script_exchange, script_pause}, bytes, size, 0, {0}, 0};
}

#endif
