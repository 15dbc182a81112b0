/*
 * The offsets and labels were checked against Raspberry Pi's kernel (pinctrl-bcm2835.c,
 * pinctrl-rp1.c, raspberrypi-gpiomem.c) and its pinctrl tool, and against quotations of the
 * register tables in the BCM2835 and RP1 datasheets.
 *
 * Stores can queue and arrive together, on the Pi 5's PCIe link above all, so a delay in the
 * processor does not keep two edges apart. Stores that change nothing fill the gap. With the margin
 * it is about a seventh too long, or more if the bus does not slow with the processor.
 */
#include "registers.h"

#include "driver/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BCM_WINDOW = 0x1000,
    BCM_FUNCTIONS = 0x00, /* three bits a line, ten lines a word */
    BCM_SET = 0x1c,
    BCM_CLEAR = 0x28,
    BCM_LEVELS = 0x34,
    BCM_FUNCTION_INPUT = 0,
    BCM_FUNCTION_OUTPUT = 1,

    RP1_WINDOW = 0x30000, /* the kernel refuses to map less than all of it */
    RP1_OUT = 0x10000,
    RP1_OUTPUT_ENABLE = 0x10004,
    RP1_IN = 0x10008,
    RP1_SET_ALIAS = 0x2000,
    RP1_CLEAR_ALIAS = 0x3000,

    HEADER_LINES = 28,

    TRIALS = 6,
    TRIAL_STORES = 256,
    MARGIN_FRACTION = 8,  /* covers the tick of a Pi's clock, which is up to 52 ns */
    LEAST_STORE_PS = 500, /* a bus cannot be that fast, so such stores are being merged */
    MOST_STORE_PS = 1000000,
};

static volatile uint32_t *word_at(void *window, size_t offset)
{
    return (volatile uint32_t *)window + offset / sizeof(uint32_t);
}

static bool bcm_line_is(void *window, unsigned line, enum gpio_direction direction)
{
    uint32_t function = word_at(window, BCM_FUNCTIONS)[line / 10] >> line % 10 * 3 & 7;

    return function == (direction == GPIO_OUT ? BCM_FUNCTION_OUTPUT : BCM_FUNCTION_INPUT);
}

static bool rp1_line_is(void *window, unsigned line, enum gpio_direction direction)
{
    return (*word_at(window, RP1_OUTPUT_ENABLE) >> line & 1) == (direction == GPIO_OUT);
}

static const struct model {
    const char *label, *path;
    size_t size, set, clear, levels;
    bool (*line_is)(void *window, unsigned line, enum gpio_direction direction);
} models[] = {
    {"pinctrl-bcm2835", "/dev/gpiomem", BCM_WINDOW, BCM_SET, BCM_CLEAR, BCM_LEVELS, bcm_line_is},
    {"pinctrl-bcm2711", "/dev/gpiomem", BCM_WINDOW, BCM_SET, BCM_CLEAR, BCM_LEVELS, bcm_line_is},
    {"pinctrl-rp1", "/dev/gpiomem0", RP1_WINDOW, RP1_OUT + RP1_SET_ALIAS, RP1_OUT + RP1_CLEAR_ALIAS,
     RP1_IN, rp1_line_is},
};

int gpio_registers_model(const char *label)
{
    for (int i = 0; i < (int)(sizeof models / sizeof *models); i++)
        if (strcmp(label, models[i].label) == 0)
            return i;
    return -1;
}

static void *map_window(const struct model *model)
{
    int fd = open(model->path, O_RDWR | O_SYNC | O_CLOEXEC);

    if (fd < 0)
        return NULL;
    void *window = mmap(NULL, model->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int error = errno;
    close(fd);
    errno = error;
    return window == MAP_FAILED ? NULL : window;
}

/* Nothing is stored until the registers have shown the directions that the kernel just set. */
static const char *find_objection(const struct model *model, void *window,
                                  const uint32_t offsets[GPIO_DIRECTIONS][GPIO_WIRES])
{
    for (int direction = 0; direction < GPIO_DIRECTIONS; direction++) {
        for (int wire = 0; wire < GPIO_WIRES; wire++) {
            if (offsets[direction][wire] >= HEADER_LINES)
                return "a line is not on the 40-pin header";
            if (!model->line_is(window, offsets[direction][wire], direction))
                return "its registers disagree with the kernel";
        }
    }
    return NULL;
}

/* ---- The time of a store ---- */

/* This clock is not slewed. */
static int64_t raw_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The quickest trial is the one that nothing disturbed. A read waits for the stores to land. */
static int64_t time_stores(const struct gpio_registers *registers, int count)
{
    int64_t least = INT64_MAX;

    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t began = raw_now();
        for (int i = 0; i < count; i++)
            *registers->set = 0;
        gpio_registers_read(registers);
        least = clock_min(least, raw_now() - began);
    }
    return least;
}

/* 1 if the kernel does not scale the clock. */
static int64_t processor_khz(const char *which)
{
    char path[80], text[24] = "";

    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpufreq/policy0/%s_freq", which);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int64_t khz = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    if (fd >= 0)
        close(fd);
    return khz > 0 ? khz : 1;
}

/* An idle Pi slows its bus with its processor, by no more, so the time is scaled to full speed. */
static uint32_t measure_store_ps(const struct gpio_registers *registers)
{
    int64_t top = processor_khz("cpuinfo_max");
    int64_t khz = clock_min(top, processor_khz("scaling_cur"));
    int64_t ns = time_stores(registers, TRIAL_STORES) - time_stores(registers, 0);
    int64_t ps = ns * 1000 / TRIAL_STORES * clock_min(khz, processor_khz("scaling_cur")) / top;

    return ps < 0 ? 0 : (uint32_t)clock_min(ps - ps / MARGIN_FRACTION, MOST_STORE_PS);
}

/* ---- Mapping ---- */

/* Gives the objection to using them, or NULL. */
static const char *prepare(struct gpio_registers *registers, const struct model *model,
                           const uint32_t offsets[GPIO_DIRECTIONS][GPIO_WIRES])
{
    const char *objection = find_objection(model, registers->window, offsets);

    if (objection)
        return objection;
    registers->set = word_at(registers->window, model->set);
    registers->clear = word_at(registers->window, model->clear);
    registers->levels = word_at(registers->window, model->levels);
    for (int wire = 0; wire < GPIO_WIRES; wire++) {
        registers->inputs[wire] = (uint8_t)offsets[GPIO_IN][wire];
        for (unsigned wires = 0; wires <= PAPERS_PINS_ALL; wires++)
            registers->outputs[wires] |= (wires >> wire & 1) << offsets[GPIO_OUT][wire];
    }
    registers->store_ps = measure_store_ps(registers);
    return registers->store_ps < LEAST_STORE_PS ? "a store to it takes no time" : NULL;
}

void gpio_registers_map(struct gpio_registers *registers, int model_number,
                        const uint32_t offsets[GPIO_DIRECTIONS][GPIO_WIRES], char *how, size_t size)
{
    const struct model *model = &models[model_number];

    *registers = (struct gpio_registers){.window = map_window(model), .size = model->size};
    const char *objection =
        registers->window ? prepare(registers, model, offsets) : strerror(errno);
    if (objection) {
        snprintf(how, size, "system calls, not %s: %s", model->path, objection);
        gpio_registers_unmap(registers);
    } else {
        snprintf(how, size, "mapped registers, %s, at %.1f ns a store or more", model->path,
                 registers->store_ps / 1000.0);
    }
}

void gpio_registers_unmap(struct gpio_registers *registers)
{
    if (registers->window)
        munmap(registers->window, registers->size);
    registers->window = NULL;
}
