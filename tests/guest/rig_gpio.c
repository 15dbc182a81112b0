/*
 * GPIO chips for the test guest, one for each link cable of the emulator. They talk to
 * firmware/emulator/src/guest/virtual-gpio.ts through a UART, a byte a message: a write needs no
 * answer, and a read of all three wires is one round trip.
 *
 * Each chip also has an SPI controller on the same pins, which the kernel's spidev drives as
 * /dev/spidevN.0. The bridge shifts its bytes, in the mode and at the rate that were asked for.
 *
 * /dev/rig-wires reaches the same pins from behind gpiolib's back, for the register model.
 */
#include <linux/clocksource.h>
#include <linux/gpio/driver.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/serial_reg.h>
#include <linux/spi/spi.h>
#include <linux/uaccess.h>

#include "pinmap.h"
#include "rig_wires.h"

enum { CHIPS = 4, LINES = 32, WIRES = 3, UART_PORT = 0x2f8, UART_IRQ = 3 };

/* To the bridge: the verb, the chip in two bits, and three wires. A tick has five bits of ms. */
enum verb { VERB_WRITE, VERB_DRIVE, VERB_PULL_DOWN, VERB_READ, VERB_WATCH, VERB_TICK, VERB_SHIFT };

/* A shift has its mode and this flag for wires. Its period, count and bytes follow. */
enum { SHIFT_ANSWERS = 4, SHIFT_MAX = 255, SLOWEST_HZ = 20000 };

/* From it: the wires that were read, or half a byte; or this flag, the chip, and the wires that
 * changed. */
enum { EDGE_FLAG = 0x80 };

enum { TICK_MS = 10, LONGEST_TICK_MS = 30, PAUSE_JIFFIES = 2, WRITE_MS = 200, SLOWDOWN = 32 };

struct rig_chip {
    struct gpio_chip gpio;
    struct spi_controller *spi;
    u32 latch, outputs, pulled_down, watched;
    const char *names[LINES];
    char name_text[LINES][12];
};

static char *labels[CHIPS] = {"node0", "node1", "node2", "node3"};
module_param_array(labels, charp, NULL, 0);
MODULE_PARM_DESC(labels, "each chip's label");

static unsigned lines[2 * WIRES] = {PINMAP_PI_GPIO_MOSI, PINMAP_PI_GPIO_SCLK,
                                    PINMAP_PI_GPIO_CS,   PINMAP_PI_GPIO_MISO,
                                    PINMAP_PI_GPIO_ATTN, PINMAP_PI_GPIO_RELEASE};
module_param_array(lines, uint, NULL, 0);
MODULE_PARM_DESC(lines, "where the cable is: MOSI, SCLK, CS, MISO, ATTN, RELEASE");

static bool keep = true;
module_param(keep, bool, 0644);
MODULE_PARM_DESC(keep, "a released line keeps its level, and does not become an input");

static unsigned apart;
module_param(apart, uint, 0);
MODULE_PARM_DESC(apart, "cable n's incoming wires are on the chip n ^ apart");

static unsigned calls[CHIPS];
module_param_array(calls, uint, NULL, 0444);
MODULE_PARM_DESC(calls, "how often a program has set each chip's lines through gpiolib");

static struct rig_chip chips[CHIPS];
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
static void say(const struct rig_chip *chip, enum verb verb, u32 bits)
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

static u32 read_levels(const struct rig_chip *chip)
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

static void change(struct rig_chip *chip, enum verb verb, u32 *state, u32 mask, u32 bits)
{
    *state = (*state & ~mask) | (bits & mask);
    say(chip, verb, *state);
}

static int get_multiple(struct gpio_chip *gpio, unsigned long *mask, unsigned long *bits)
{
    *bits = read_levels(gpiochip_get_data(gpio)) & *mask;
    return 0;
}

static int get(struct gpio_chip *gpio, unsigned line)
{
    return read_levels(gpiochip_get_data(gpio)) >> line & 1;
}

static void set_multiple(struct gpio_chip *gpio, unsigned long *mask, unsigned long *bits)
{
    struct rig_chip *chip = gpiochip_get_data(gpio);

    calls[chip - chips]++;
    change(chip, VERB_WRITE, &chip->latch, *mask, *bits);
}

static void set(struct gpio_chip *gpio, unsigned line, int level)
{
    struct rig_chip *chip = gpiochip_get_data(gpio);

    change(chip, VERB_WRITE, &chip->latch, BIT(line), level ? ~0U : 0);
}

static int direction_input(struct gpio_chip *gpio, unsigned line)
{
    struct rig_chip *chip = gpiochip_get_data(gpio);

    change(chip, VERB_DRIVE, &chip->outputs, BIT(line), 0);
    return 0;
}

static int direction_output(struct gpio_chip *gpio, unsigned line, int level)
{
    struct rig_chip *chip = gpiochip_get_data(gpio);

    set(gpio, line, level);
    change(chip, VERB_DRIVE, &chip->outputs, BIT(line), ~0U);
    return 0;
}

static int get_direction(struct gpio_chip *gpio, unsigned line)
{
    const struct rig_chip *chip = gpiochip_get_data(gpio);

    return chip->outputs & BIT(line) ? GPIO_LINE_DIRECTION_OUT : GPIO_LINE_DIRECTION_IN;
}

static void release(struct gpio_chip *gpio, unsigned line)
{
    if (!keep)
        direction_input(gpio, line);
}

static int set_config(struct gpio_chip *gpio, unsigned line, unsigned long config)
{
    struct rig_chip *chip = gpiochip_get_data(gpio);

    if (pinconf_to_config_param(config) != PIN_CONFIG_BIAS_PULL_DOWN)
        return -ENOTSUPP;
    change(chip, VERB_PULL_DOWN, &chip->pulled_down, BIT(line), ~0U);
    return 0;
}

static void mask_edges(struct irq_data *data)
{
    struct gpio_chip *gpio = irq_data_get_irq_chip_data(data);
    struct rig_chip *chip = gpiochip_get_data(gpio);

    change(chip, VERB_WATCH, &chip->watched, BIT(data->hwirq), 0);
    gpiochip_disable_irq(gpio, data->hwirq);
}

static void unmask_edges(struct irq_data *data)
{
    struct gpio_chip *gpio = irq_data_get_irq_chip_data(data);
    struct rig_chip *chip = gpiochip_get_data(gpio);

    gpiochip_enable_irq(gpio, data->hwirq);
    change(chip, VERB_WATCH, &chip->watched, BIT(data->hwirq), ~0U);
}

static int set_edge_type(struct irq_data *data, unsigned type)
{
    return type == IRQ_TYPE_EDGE_BOTH ? 0 : -EINVAL;
}

static const struct irq_chip edges = {
    .name = "rig",
    .irq_mask = mask_edges,
    .irq_unmask = unmask_edges,
    .irq_set_type = set_edge_type,
    .flags = IRQCHIP_IMMUTABLE,
    GPIOCHIP_IRQ_RESOURCE_HELPERS,
};

static void select_box(struct spi_device *device, bool level)
{
    struct rig_chip *chip = spi_controller_get_devdata(device->controller);
    u32 clock = BIT(lines[PINMAP_BIT_SCLK]), select = BIT(lines[PINMAP_BIT_CS]);
    u32 all = BIT(lines[PINMAP_BIT_MOSI]) | clock | select;

    /* The core's first call only sets the device up, and the pins may be somebody's GPIO lines. */
    if (!device->controller->cur_msg)
        return;
    change(chip, VERB_WRITE, &chip->latch, all, (device->mode & SPI_CPOL ? clock : 0) | select);
    if ((chip->outputs & all) != all)
        change(chip, VERB_DRIVE, &chip->outputs, all, all);
    if (!level)
        change(chip, VERB_WRITE, &chip->latch, select, 0);
}

static int shift(struct spi_controller *spi, struct spi_device *device,
                 struct spi_transfer *transfer)
{
    const struct rig_chip *chip = spi_controller_get_devdata(spi);
    unsigned period_ns = DIV_ROUND_UP(NSEC_PER_SEC, transfer->speed_hz);
    const u8 *out = transfer->tx_buf;
    u8 *in = transfer->rx_buf;
    unsigned long flags;

    if (transfer->len > SHIFT_MAX)
        return -EMSGSIZE;
    mutex_lock(&read_lock);
    answer_size = 2 * transfer->len;
    raw_spin_lock_irqsave(&uart_lock, flags);
    flush_held();
    set_unanswered(true);
    put_byte(VERB_SHIFT << 5 | (chip - chips) << WIRES | (in ? SHIFT_ANSWERS : 0) |
             (device->mode & SPI_MODE_X_MASK));
    put_byte(period_ns & 0xff);
    put_byte(period_ns >> 8);
    put_byte(transfer->len);
    for (unsigned i = 0; i < transfer->len; i++)
        put_byte(out ? out[i] : 0);
    set_unanswered(in != NULL);
    raw_spin_unlock_irqrestore(&uart_lock, flags);
    if (in)
        wait_for_completion(&answered);
    for (unsigned i = 0; in && i < transfer->len; i++)
        in[i] = answer[2 * i] << 4 | answer[2 * i + 1];
    mutex_unlock(&read_lock);
    return 0;
}

static long wires_ioctl(struct file *file, unsigned request, unsigned long argument)
{
    struct rig_wires wires;

    if (copy_from_user(&wires, (void __user *)argument, sizeof wires) || wires.chip >= CHIPS)
        return -EINVAL;
    struct rig_chip *chip = &chips[wires.chip];
    if (request == RIG_WIRES_WRITE)
        change(chip, VERB_WRITE, &chip->latch, ~0U, wires.latch);
    if (request == RIG_WIRES_READ)
        wires.levels = read_levels(chip);
    wires.latch = chip->latch;
    wires.outputs = chip->outputs;
    return copy_to_user((void __user *)argument, &wires, sizeof wires) ? -EFAULT : 0;
}

static const struct file_operations wires_operations = {.owner = THIS_MODULE,
                                                        .unlocked_ioctl = wires_ioctl};
static struct miscdevice wires_device = {MISC_DYNAMIC_MINOR, "rig-wires", &wires_operations};

static int add_chip(struct rig_chip *chip, const char *label)
{
    for (int line = 0; line < LINES; line++) {
        snprintf(chip->name_text[line], sizeof chip->name_text[line], "N%d_%d", (int)(chip - chips),
                 line);
        chip->names[line] = chip->name_text[line];
    }
    chip->gpio = (struct gpio_chip){
        .label = label,
        .owner = THIS_MODULE,
        .base = -1,
        .ngpio = LINES,
        .names = chip->names,
        .can_sleep = true,
        .free = release,
        .get_direction = get_direction,
        .direction_input = direction_input,
        .direction_output = direction_output,
        .get = get,
        .get_multiple = get_multiple,
        .set = set,
        .set_multiple = set_multiple,
        .set_config = set_config,
        .irq = {.handler = handle_simple_irq, .default_type = IRQ_TYPE_NONE},
    };
    gpio_irq_chip_set_chip(&chip->gpio.irq, &edges);
    say(chip, VERB_DRIVE, 0);
    say(chip, VERB_PULL_DOWN, 0);
    return gpiochip_add_data(&chip->gpio, chip);
}

/* spidev binds only to the devices that it lists, so this poses as one. */
static int add_controller(struct rig_chip *chip)
{
    struct spi_board_info device = {.modalias = "dh2228fv", .max_speed_hz = 500000};
    struct spi_controller *spi = __spi_alloc_controller(wires_device.this_device, 0, false);

    if (!spi)
        return -ENOMEM;
    spi_controller_set_devdata(spi, chip);
    spi->bus_num = chip - chips;
    spi->mode_bits = SPI_MODE_X_MASK;
    spi->bits_per_word_mask = SPI_BPW_MASK(8);
    spi->min_speed_hz = SLOWEST_HZ;
    spi->set_cs = select_box;
    spi->transfer_one = shift;
    int error = spi_register_controller(spi);
    if (error) {
        spi_controller_put(spi);
        return error;
    }
    chip->spi = spi;
    return spi_new_device(spi, &device) ? 0 : -ENODEV;
}

static void remove_controllers(void)
{
    for (int i = 0; i < CHIPS && chips[i].spi; i++)
        spi_unregister_controller(chips[i].spi);
    misc_deregister(&wires_device);
}

static void remove_chips(int count)
{
    while (count--)
        gpiochip_remove(&chips[count].gpio);
    free_irq(UART_IRQ, NULL);
}

static int __init rig_init(void)
{
    int added = 0;
    int error = request_irq(UART_IRQ, on_uart, 0, "rig", NULL);

    if (error)
        return error;
    outb(UART_LCR_WLEN8, UART_PORT + UART_LCR);
    outb(UART_MCR_OUT2, UART_PORT + UART_MCR);
    outb(UART_IER_RDI, UART_PORT + UART_IER);
    while (added < CHIPS && !(error = add_chip(&chips[added], labels[added])))
        added++;
    if (error || (error = misc_register(&wires_device))) {
        remove_chips(added);
        return error;
    }
    for (int i = 0; i < CHIPS && !error; i++)
        error = add_controller(&chips[i]);
    if (error) {
        remove_controllers();
        remove_chips(CHIPS);
        return error;
    }
    clocksource_register_khz(&clock, tsc_khz);
    timer_setup(&ticker, on_timer, 0);
    mod_timer(&ticker, jiffies);
    return 0;
}

static void __exit rig_exit(void)
{
    del_timer_sync(&ticker);
    clocksource_unregister(&clock);
    remove_controllers();
    remove_chips(CHIPS);
    flush_held();
}

module_init(rig_init);
module_exit(rig_exit);
MODULE_DESCRIPTION("GPIO chips and SPI controllers that are cabled to the PAPERS emulator");
MODULE_LICENSE("Dual MIT/GPL");
