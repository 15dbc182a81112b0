/* The hardware of one link port: a PIO state machine, and a DMA channel each way. */
#ifndef PAPERS_PORT_H
#define PAPERS_PORT_H

#include "hardware/dma.h"
#include "hardware/pio.h"
#include "hardware/sync.h"

#include "port.pio.h"
#include "wiring.h"

#define PORT_BLOCK pio0

enum { PORT_RING_BITS = 7, PORT_RING = 1 << PORT_RING_BITS };

/* In port_events(): bit p, port p's offer has been read; bit 4 + p, its node has begun a write. */
enum { PORT_WRITING_SHIFT = 4 };

struct port {
    uint32_t number, bit;
    uint32_t release; /* its RELEASE pin, as a mask */
    uint8_t *in;
    dma_channel_hw_t *in_dma, *out_dma;
    io_rw_32 *instruction, *fifo;
    io_bank0_status_ctrl_hw_t *outputs;
};

extern uint8_t port_rings[PINMAP_PORTS][PORT_RING];

/* For a constant number every field is a constant, which saves loading it. */
LINK_UNROLLED struct port port_numbered(unsigned number)
{
    return (struct port){.number = number,
                         .bit = 1U << number,
                         .release = LINK_RELEASE << first_output(number),
                         .in = __builtin_assume_aligned(port_rings[number], PORT_RING),
                         .in_dma = &dma_hw->ch[number],
                         .out_dma = &dma_hw->ch[PINMAP_PORTS + number],
                         .instruction = &PORT_BLOCK->sm[number].instr,
                         .fifo = &PORT_BLOCK->txf[number],
                         .outputs = &io_bank0_hw->io[first_output(number)]};
}

void port_load_program(void);
void port_init(struct port *port, unsigned number);

/* Takes back the frame on offer. Follow it with port_listen(). */
void port_withdraw(struct port *port);

/* A DMA channel stops after 2^32 bytes; this starts it again. */
void port_revive(struct port *port);

/* Whether a write on this port raises PINMAP_HOLD. */
void port_may_hold(const struct port *port, bool may);

/* Gives the outputs to the processor, or back. */
void port_test(struct port *port, bool testing);

static inline uint32_t port_events(void)
{
    return PORT_BLOCK->irq;
}

static inline void port_forget_events(uint32_t events)
{
    PORT_BLOCK->irq = events;
}

static inline void port_restore_events(uint32_t events)
{
    PORT_BLOCK->irq_force = events;
}

static inline unsigned port_received(const struct port *port)
{
    return port->in_dma->write_addr % PORT_RING;
}

/* False if that many bytes have not come after that many looks. */
LINK_UNROLLED bool port_await(const struct port *port, unsigned bytes, int spins)
{
    while (__builtin_expect(port_received(port) < bytes, false))
        if (--spins == 0)
            return false;
    __compiler_memory_barrier();
    return true;
}

static inline bool port_phase(const struct port *port)
{
    return gpio_get_all() & port->release;
}

static inline void mask_interrupts(void)
{
    __asm volatile("cpsid i" ::: "memory");
}

static inline void unmask_interrupts(void)
{
    __asm volatile("cpsie i" ::: "memory");
}

/*
 * Makes the port wait for the next transfer. Forget its write event before the node can begin
 * another: one that began in between would go unnoticed for ever.
 */
static inline void port_rest(const struct port *port)
{
    *port->instruction = link_port_offset_rest; /* a jump */
}

/* Lowers PINMAP_HOLD, if this port may raise it. */
static inline void port_lift_hold(const struct port *port)
{
    *port->instruction = pio_instr_bits_set; /* set pins, 0 */
}

static inline void port_rewind(const struct port *port)
{
    port->in_dma->write_addr = (uintptr_t)port->in;
}

/* Does all three, and lets no interrupt give the node time to write in between. */
static inline void port_listen(const struct port *port)
{
    port_forget_events(port->bit << PORT_WRITING_SHIFT);
    mask_interrupts();
    port_rest(port);
    port_rewind(port);
    unmask_interrupts();
}

/* The order of the stores in these two keeps the wires from showing an offer by accident. */
static inline void port_show_state(const struct port *port)
{
    port->outputs[PINMAP_BIT_REPLY].ctrl = BY_PORT;
    port->outputs[PINMAP_BIT_ATTN].ctrl = BY_PORT;
}

static inline void port_show_barrier(const struct port *port)
{
    port->outputs[PINMAP_BIT_ATTN].ctrl = HELD_LOW;
    port->outputs[PINMAP_BIT_REPLY].ctrl = BY_BARRIER_INVERTED;
}

/* Written to the FIFO, this offers a frame of one byte. */
#define PORT_BYTE_OFFER(frame) ((frame) << 8 | 1)

/* `lead` is word-aligned, is followed by the frame, and stays put until that has been read. */
static inline void port_offer(const struct port *port, uint8_t *lead, unsigned size)
{
    *lead = (uint8_t)(2 * size - 1);
    __compiler_memory_barrier();
    port->out_dma->al3_transfer_count = size / 4 + 1;
    port->out_dma->al3_read_addr_trig = (uintptr_t)lead;
}

#endif
