#include "noisy_cable.h"

#include "engine/link/initiator.h"
#include "tests/driver/conformance/suite.h"

#include <string.h>

enum { LOOK_NS = 90, SELECT_NS = 30, PATIENCE_NS = 50000, TOO_FAST_ODDS = 16 };

unsigned noisy_cable_random(struct noisy_cable *cable, unsigned choices)
{
    return (unsigned)pick(cable->random++, 2, (int)choices);
}

/* ---- The wires ---- */

static unsigned distort(const struct noisy_cable *cable, unsigned levels)
{
    return ((levels ^ cable->inverted) & ~cable->forced) | (cable->forced_levels & cable->forced);
}

static void change_noise(struct noisy_cable *cable)
{
    const struct noise *noise = &cable->noise;

    cable->inverted = cable->forced = 0;
    if (cable->now == cable->ends) {
        cable->next_change = noise->every ? cable->now + noise->every - noise->lasts : INT64_MAX;
        return;
    }
    if (cable->now > cable->ends) {
        cable->ends = cable->now + noise->lasts;
        cable->strikes++;
    }
    *(noise->kind == NOISE_INVERT ? &cable->inverted : &cable->forced) = noise->wires;
    cable->forced_levels = noise->levels;
    cable->next_change = cable->ends;
    if (noise->kind == NOISE_GARBAGE) {
        int64_t next = cable->now + 1 + noisy_cable_random(cable, (unsigned)noise->gap);
        cable->forced_levels = noisy_cable_random(cable, 64);
        cable->next_change = next < cable->ends ? next : cable->ends;
    }
}

static bool ring_is_filling(const struct noisy_cable *cable)
{
    return cable->pio.head - cable->pio.tail > MODEL_RING_BYTES / 2;
}

/* The node holds these levels for a while. */
static inline void drive(struct noisy_cable *cable, unsigned levels, int64_t ns)
{
    int64_t end = cable->now + ns;

    if (cable->countdown && cable->noise.kind < NOISE_COLLISION && --cable->countdown == 0)
        cable->next_change = end - noisy_cable_random(cable, (unsigned)ns);
    pio_model_run(&cable->pio, distort(cable, levels));
    while (cable->next_change <= end) {
        cable->now = cable->next_change;
        change_noise(cable);
        pio_model_run(&cable->pio, distort(cable, levels));
        if (ring_is_filling(cable))
            cable->serve(cable, true);
    }
    cable->now = end;
}

void noisy_cable_pause(struct noisy_cable *cable, int64_t ns)
{
    drive(cable, WIRES_AT_REST, ns);
}

/* ---- Transfers ---- */

static bool is_misread(struct noisy_cable *cable, unsigned direction, unsigned period)
{
    return period < cable->least_period[direction] && noisy_cable_random(cable, TOO_FAST_ODDS) == 0;
}

static bool clock_bit(struct noisy_cable *cable, bool bit, unsigned period)
{
    unsigned mosi = bit ? WIRE_MOSI : 0;

    drive(cable, mosi, period / 2);
    bool miso = distort(cable, cable->pio.outputs) & WIRE_MISO;
    drive(cable, mosi | WIRE_SCLK, period / 2);
    return miso;
}

static void intrude(struct noisy_cable *cable);

static int transfer(struct noisy_cable *cable, const uint8_t *out, uint8_t *in, unsigned count,
                    unsigned period)
{
    unsigned turn = noisy_cable_random(cable, 32 * count);

    cable->transfers++;
    drive(cable, WIRE_SCLK, SELECT_NS);
    for (unsigned at = 0; at < 8 * count; at++) {
        if (cable->countdown && cable->noise.kind >= NOISE_COLLISION && --cable->countdown == 0) {
            /* What is left of this transfer is lost, or goes as another. */
            intrude(cable);
            if (noisy_cable_random(cable, 2))
                break;
            drive(cable, WIRE_SCLK, SELECT_NS);
        }
        if (at == turn)
            cable->serve(cable, false);
        if (out)
            clock_bit(cable, (out[at / 8] >> (7 - at % 8) & 1) ^ is_misread(cable, LINK_UP, period),
                      period);
        else if (clock_bit(cable, false, period) ^ is_misread(cable, LINK_DOWN, period))
            in[at / 8] |= (uint8_t)(0x80 >> at % 8);
    }
    noisy_cable_pause(cable, SELECT_NS);
    cable->serve(cable, ring_is_filling(cable));
    return cable->error;
}

/* A broker's heartbeat or its reading of the status; or a write from some time ago. */
static void intrude(struct noisy_cable *cable)
{
    const struct link_initiator other = {
        .rate = {{.period = LINK_PERIOD_MAX_NS / 100}, {.period = LINK_PERIOD_MAX_NS / 100}}};
    unsigned choice = noisy_cable_random(cable, 3), first_read = cable->first_read;

    cable->strikes++;
    noisy_cable_pause(cable, SELECT_NS);
    if (cable->noise.kind == NOISE_LATE) {
        struct offer old = cable->written[noisy_cable_random(cable, CABLE_HISTORY)];
        /* Only a broker opens a session, and it never loses the lock. */
        if (old.count && old.bytes[FRAME_HEAD] != NOTICE_OPEN)
            cable->port.write(&cable->port, old.bytes, old.count, other.rate[LINK_UP].period);
    } else if (choice == 0) {
        link_flush(&other, &cable->port);
    } else {
        link_notify(&other, &cable->port, (uint8_t[]){choice == 1 ? NOTICE_BEAT : NOTICE_STATUS, 0},
                    2);
    }
    cable->first_read = first_read;
}

static int write_bytes(struct link_port *port, const void *bytes, unsigned count, unsigned period)
{
    struct noisy_cable *cable = (struct noisy_cable *)port;
    struct offer *kept = &cable->written[cable->writes++ % CABLE_HISTORY];

    REQUIRE(count > 0 && count <= LINK_TRANSFER_MAX && period >= LINK_UP_PERIOD_NS);
    kept->count = noisy_cable_random(cable, 2) ? count : (count + 3) & ~3U;
    memset(kept->bytes, (int)noisy_cable_random(cable, 256), sizeof kept->bytes);
    memcpy(kept->bytes, bytes, count);
    return transfer(cable, kept->bytes, NULL, kept->count, period);
}

static int read_bytes(struct link_port *port, void *bytes, unsigned count, unsigned period)
{
    struct noisy_cable *cable = (struct noisy_cable *)port;

    REQUIRE(count > 0 && count <= LINK_TRANSFER_MAX && period >= LINK_DOWN_PERIOD_NS);
    if (cable->first_read == 0)
        cable->first_read = count;
    if (noisy_cable_random(cable, 2))
        count = (count + 3) & ~3U;
    int error = transfer(cable, NULL, memset(bytes, 0, count), count, period);
    return error ? error : (int)count;
}

static unsigned look(struct noisy_cable *cable)
{
    noisy_cable_pause(cable, LOOK_NS);
    return distort(cable, cable->pio.outputs) & (WIRE_ATTN | WIRE_RELEASE);
}

static int await_pins(struct link_port *port, unsigned seen, int64_t limit)
{
    struct noisy_cable *cable = (struct noisy_cable *)port;
    unsigned pins = look(cable);

    for (int64_t end = cable->now + limit, ns = LOOK_NS; pins == seen && cable->now < end;
         ns *= 2) {
        cable->serve(cable, true);
        noisy_cable_pause(cable, ns < end - cable->now ? ns : end - cable->now);
        pins = look(cable);
    }
    return (int)pins;
}

static int64_t now(struct link_port *port)
{
    return ((struct noisy_cable *)port)->now;
}

void noisy_cable_mend(struct noisy_cable *cable)
{
    cable->countdown = cable->inverted = cable->forced = 0;
    cable->next_change = INT64_MAX;
    cable->ends = -1;
}

void noisy_cable_strike(struct noisy_cable *cable, struct noise noise, unsigned delay)
{
    noisy_cable_mend(cable);
    cable->noise = noise;
    cable->countdown = delay;
}

void noisy_cable_init(struct noisy_cable *cable, uint64_t seed)
{
    *cable = (struct noisy_cable){.port = {.write = write_bytes,
                                           .read = read_bytes,
                                           .wait = await_pins,
                                           .now = now,
                                           .patience_ns = PATIENCE_NS},
                                  .random = mix(seed, 3)};
    noisy_cable_mend(cable);
}
