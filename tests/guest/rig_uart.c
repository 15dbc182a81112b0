/*
 * The guest's end of firmware/emulator/src/guest/virtual-gpio.ts: a UART, a byte a message. A write
 * needs no answer, and a read of all three wires is one round trip. It paces the guest's clock too.
 */
#include "rig_module.h"

#include <linux/clocksource.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/serial_reg.h>

enum { UART_PORT = 0x2f8, UART_IRQ = 3 };

/* A shift has its mode and this flag for wires. Its period, count and bytes follow. */
enum { SHIFT_ANSWERS = 4 };

/* From the bridge: the wires that were read, or half a byte; or this flag, the chip, and the wires
 * that changed. */
enum { EDGE_FLAG = 0x80 };

enum { TICK_MS = 10, LONGEST_TICK_MS = 30, PAUSE_JIFFIES = 2, WRITE_MS = 200, SLOWDOWN = 32 };

unsigned lines[2 * WIRES] = {PINMAP_PI_GPIO_MOSI, PINMAP_PI_GPIO_SCLK, PINMAP_PI_GPIO_CS,
                             PINMAP_PI_GPIO_MISO, PINMAP_PI_GPIO_ATTN, PINMAP_PI_GPIO_RELEASE};
module_param_array(lines, uint, NULL, 0);
MODULE_PARM_DESC(lines, "where the cable is: MOSI, SCLK, CS, MISO, ATTN, RELEASE");

static unsigned apart;
module_param(apart, uint, 0);
MODULE_PARM_DESC(apart, "cable n's incoming wires are on the chip n ^ apart");

static DEFINE_RAW_SPINLOCK(uart_lock);
static DEFINE_MUTEX(read_lock);
static DECLARE_COMPLETION(answered);
static u8 answer[2 * SHIFT_MAX];
static unsigned answer_count, answer_size;
static bool unanswered;
static u64 slow_cycles; /* a rank that stops in a transfer must not slow the clock for ever */
static u8 held[64];
static unsigned held_count, quiet_jiffies;
static ktime_t ticked_at;
static struct timer_list ticker;

/*
 * The guest's clock. On a loaded host a read can take milliseconds, and the guest can be off its
 * core for longer. So it all but stops during a read or a transfer, and never jumps by
 * more than two jiffies. Otherwise a frame could take longer than the gap between heartbeats.
 */
static u64 read_clock(struct clocksource *unused)
{
    static u64 cycles, last_tsc;
    unsigned long flags;

    local_irq_save(flags);
    u64 tsc = rdtsc();
    u64 passed = min_t(u64, tsc - last_tsc, 2ULL * tsc_khz * MSEC_PER_SEC / HZ);
    u64 slow = unanswered ? passed : min(passed, slow_cycles);
    u64 now = cycles += passed - slow + slow / SLOWDOWN;
    slow_cycles -= min(slow, slow_cycles);
    last_tsc = tsc;
    local_irq_restore(flags);
    return now;
}

static struct clocksource clock = {.name = "rig",
                                   .rating = 499,
                                   .read = read_clock,
                                   .mask = CLOCKSOURCE_MASK(64),
                                   .flags = CLOCK_SOURCE_IS_CONTINUOUS};

static void set_unanswered(bool value)
{
    read_clock(&clock);
    unanswered = value;
}

static void put_byte(unsigned byte)
{
    while (!(inb(UART_PORT + UART_LSR) & UART_LSR_THRE))
        cpu_relax();
    outb(byte, UART_PORT + UART_TX);
}

static void flush_held(void)
{
    for (unsigned i = 0; i < held_count; i++)
        put_byte(held[i]);
    held_count = 0;
}

static void tick(void)
{
    s64 elapsed_ms = ktime_ms_delta(ktime_get(), ticked_at);

    ticked_at = ktime_add_ms(ticked_at, elapsed_ms);
    put_byte(VERB_TICK << 5 | min_t(s64, elapsed_ms, LONGEST_TICK_MS));
}

/*
 * Emulated time follows the guest's clock, but only through a pause in the writes. A frame takes a
 * thousand times longer here than on hardware, and longer still on a loaded host.
 */
static void on_timer(struct timer_list *timer)
{
    unsigned long flags;

    raw_spin_lock_irqsave(&uart_lock, flags);
    flush_held();
    if (quiet_jiffies++ >= PAUSE_JIFFIES && !unanswered &&
        ktime_ms_delta(ktime_get(), ticked_at) >= TICK_MS)
        tick();
    raw_spin_unlock_irqrestore(&uart_lock, flags);
    mod_timer(timer, jiffies);
}

/* Writes are held until the next read or jiffy, since each byte sent alone wakes the bridge. */
void say(const struct rig_chip *chip, enum verb verb, u32 bits)
{
    const unsigned *wire = verb <= VERB_DRIVE ? lines : lines + WIRES;
    unsigned cable = (chip - chips) ^ (verb <= VERB_DRIVE ? 0 : apart % CHIPS);
    unsigned byte = verb << 5 | cable << WIRES;
    unsigned long flags;

    for (int i = 0; i < WIRES; i++)
        byte |= (bits >> wire[i] & 1) << i;
    raw_spin_lock_irqsave(&uart_lock, flags);
    if (quiet_jiffies > PAUSE_JIFFIES &&
        (verb == VERB_WRITE || ktime_ms_delta(ktime_get(), ticked_at) >= TICK_MS)) {
        flush_held();
        tick();
    }
    if (verb == VERB_WRITE) {
        quiet_jiffies = 0;
        ticked_at = ktime_get();
        slow_cycles = bits & BIT(lines[PINMAP_BIT_CS]) ? 0 : (u64)WRITE_MS * tsc_khz;
    }
    held[held_count++] = byte;
    if (verb == VERB_READ)
        set_unanswered(true);
    if (verb == VERB_READ || held_count == sizeof held)
        flush_held();
    raw_spin_unlock_irqrestore(&uart_lock, flags);
}

static irqreturn_t on_uart(int irq, void *unused)
{
    while (inb(UART_PORT + UART_LSR) & UART_LSR_DR) {
        u8 byte = inb(UART_PORT + UART_RX);
        struct rig_chip *chip = &chips[(byte >> WIRES ^ apart) % CHIPS];

        if (!(byte & EDGE_FLAG)) {
            answer[answer_count++] = byte;
            if (answer_count == answer_size) {
                answer_count = 0;
                set_unanswered(false);
                complete(&answered);
            }
            continue;
        }
        for (int i = 0; i < WIRES; i++)
            if (byte & BIT(i) && chip->watched & BIT(lines[WIRES + i]))
                generic_handle_domain_irq(chip->gpio.irq.domain, lines[WIRES + i]);
    }
    return IRQ_HANDLED;
}

u32 read_levels(const struct rig_chip *chip)
{
    u32 levels = chip->latch & chip->outputs;

    mutex_lock(&read_lock);
    answer_size = 1;
    say(chip, VERB_READ, 0);
    wait_for_completion(&answered);
    for (int i = 0; i < WIRES; i++)
        levels |= (u32)(answer[0] >> i & 1) << lines[WIRES + i];
    mutex_unlock(&read_lock);
    return levels;
}

void change(struct rig_chip *chip, enum verb verb, u32 *state, u32 mask, u32 bits)
{
    *state = (*state & ~mask) | (bits & mask);
    say(chip, verb, *state);
}

void shift(const struct rig_chip *chip, unsigned mode, unsigned period_ns, const u8 *out, u8 *in,
           unsigned length)
{
    unsigned long flags;

    mutex_lock(&read_lock);
    answer_size = 2 * length;
    raw_spin_lock_irqsave(&uart_lock, flags);
    flush_held();
    set_unanswered(true);
    put_byte(VERB_SHIFT << 5 | (chip - chips) << WIRES | (in ? SHIFT_ANSWERS : 0) | mode);
    put_byte(period_ns & 0xff);
    put_byte(period_ns >> 8);
    put_byte(length);
    for (unsigned i = 0; i < length; i++)
        put_byte(out ? out[i] : 0);
    set_unanswered(in != NULL);
    raw_spin_unlock_irqrestore(&uart_lock, flags);
    if (in)
        wait_for_completion(&answered);
    for (unsigned i = 0; in && i < length; i++)
        in[i] = answer[2 * i] << 4 | answer[2 * i + 1];
    mutex_unlock(&read_lock);
}

int uart_open(void)
{
    int error = request_irq(UART_IRQ, on_uart, 0, "rig", NULL);

    if (error)
        return error;
    outb(UART_LCR_WLEN8, UART_PORT + UART_LCR);
    outb(UART_MCR_OUT2, UART_PORT + UART_MCR);
    outb(UART_IER_RDI, UART_PORT + UART_IER);
    return 0;
}

void uart_close(void)
{
    free_irq(UART_IRQ, NULL);
    flush_held();
}

void clock_start(void)
{
    clocksource_register_khz(&clock, tsc_khz);
    timer_setup(&ticker, on_timer, 0);
    mod_timer(&ticker, jiffies);
}

void clock_stop(void)
{
    del_timer_sync(&ticker);
    clocksource_unregister(&clock);
}
