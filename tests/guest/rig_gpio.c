/*
 * GPIO chips for the test guest, one for each link cable of the emulator. /dev/rig-wires reaches
 * the same pins from behind gpiolib's back, for the register model.
 */
#include "rig_module.h"
#include "rig_wires.h"

#include <linux/irq.h>
#include <linux/miscdevice.h>
#include <linux/uaccess.h>

static char *labels[CHIPS] = {"node0", "node1", "node2", "node3"};
module_param_array(labels, charp, NULL, 0);
MODULE_PARM_DESC(labels, "each chip's label");

static bool keep = true;
module_param(keep, bool, 0644);
MODULE_PARM_DESC(keep, "a released line keeps its level, and does not become an input");

static unsigned calls[CHIPS];
module_param_array(calls, uint, NULL, 0444);
MODULE_PARM_DESC(calls, "how often a program has set each chip's lines through gpiolib");

struct rig_chip chips[CHIPS];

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
    uart_close();
}

static int __init rig_init(void)
{
    int added = 0;
    int error = uart_open();

    if (error)
        return error;
    while (added < CHIPS && !(error = add_chip(&chips[added], labels[added])))
        added++;
    if (error || (error = misc_register(&wires_device))) {
        remove_chips(added);
        return error;
    }
    for (int i = 0; i < CHIPS && !error; i++)
        error = add_controller(&chips[i], wires_device.this_device);
    if (error) {
        remove_controllers();
        remove_chips(CHIPS);
        return error;
    }
    clock_start();
    return 0;
}

static void __exit rig_exit(void)
{
    clock_stop();
    remove_controllers();
    remove_chips(CHIPS);
}

module_init(rig_init);
module_exit(rig_exit);
MODULE_DESCRIPTION("GPIO chips and SPI controllers that are cabled to the PAPERS emulator");
MODULE_LICENSE("Dual MIT/GPL");
