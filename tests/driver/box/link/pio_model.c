#include "pio_model.h"

#include <string.h>

enum { PUSH_BITS = 16, HEAD_BITS = 8, FIFO_WORDS = 8 };

/* True at each rising edge of a transfer. Once one has begun, CS is not looked at. */
static inline bool takes_bit(struct shifter *s, unsigned inputs)
{
    if (s->awaits == AWAITS_CS_HIGH && inputs & WIRE_CS)
        s->awaits = AWAITS_CS_LOW;
    if (s->awaits == AWAITS_CS_LOW && !(inputs & WIRE_CS))
        s->awaits = AWAITS_SCLK_LOW;
    if (s->awaits == AWAITS_SCLK_LOW && !(inputs & WIRE_SCLK))
        s->awaits = AWAITS_SCLK_HIGH;
    if (s->awaits != AWAITS_SCLK_HIGH || !(inputs & WIRE_SCLK))
        return false;
    s->awaits = AWAITS_SCLK_LOW;
    return true;
}

static void end_transfer(struct shifter *s, unsigned inputs)
{
    *s = (struct shifter){.awaits = inputs & WIRE_CS ? AWAITS_CS_LOW : AWAITS_CS_HIGH};
}

static void shift_in(struct pio_model *pio, unsigned value, unsigned bits)
{
    pio->shifted = pio->shifted << bits | value;
    pio->shifted_bits += bits;
    if (pio->shifted_bits < PUSH_BITS)
        return;
    pio->ring[pio->head++ % MODEL_RING_BYTES] = (uint8_t)(pio->shifted >> 8);
    pio->ring[pio->head++ % MODEL_RING_BYTES] = (uint8_t)pio->shifted;
    pio->shifted = pio->shifted_bits = 0;
}

static void receive_bit(struct pio_model *pio, unsigned inputs)
{
    struct shifter *s = &pio->receiver;
    bool bit = inputs & WIRE_MOSI;

    if (s->done++ == 0 && bit) {
        s->total = 1 + pio->token_bits;
        shift_in(pio, 0, PUSH_BITS);
    } else {
        shift_in(pio, bit, 1);
    }
    if (s->done == HEAD_BITS && s->total == 0)
        s->total = HEAD_BITS + 8 * pio->shifted;
    if (s->done == s->total) {
        pio->shifted = pio->shifted_bits = 0;
        end_transfer(s, inputs);
    }
}

static void show_bit(struct pio_model *pio)
{
    const struct offer *offer = &pio->offers[pio->sent % MODEL_OFFERS];
    unsigned at = pio->sender.done;

    pio->outputs = (pio->outputs & WIRE_RELEASE) | (at == 0 && offer->attention ? WIRE_ATTN : 0) |
                   (offer->bytes[at / 8] << at % 8 & 0x80 ? WIRE_MISO : 0);
}

static void send_bit(struct pio_model *pio, unsigned inputs)
{
    struct shifter *s = &pio->sender;

    if (s->done++ < HEAD_BITS && inputs & WIRE_MOSI)
        end_transfer(s, inputs);
    show_bit(pio);
    if (s->done < 8 * pio->offers[pio->sent % MODEL_OFFERS].count)
        return;
    end_transfer(s, inputs);
    if (++pio->sent != pio->offered)
        show_bit(pio);
}

void pio_model_run(struct pio_model *pio, unsigned inputs)
{
    if (takes_bit(&pio->receiver, inputs))
        receive_bit(pio, inputs);
    if (!pio_model_is_read(pio) && takes_bit(&pio->sender, inputs))
        send_bit(pio, inputs);
}

void pio_model_offer(struct pio_model *pio, const void *bytes, unsigned count, bool attention)
{
    struct offer *offer = &pio->offers[pio->offered % MODEL_OFFERS];

    offer->attention = attention;
    offer->count = count;
    memcpy(offer->bytes, bytes, count);
    if (pio->offered++ == pio->sent) {
        end_transfer(&pio->sender, 0);
        show_bit(pio);
    }
}

bool pio_model_is_sending(const struct pio_model *pio)
{
    unsigned words = 0, pulled = pio->sender.done / 32 + 1;

    for (unsigned at = pio->sent; at != pio->offered; at++)
        words += (pio->offers[at % MODEL_OFFERS].count + 1) / 4 + 1;
    return words > pulled + FIFO_WORDS;
}
