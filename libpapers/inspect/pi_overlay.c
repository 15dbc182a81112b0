/*
 * The device-tree overlay that gives SPI0 to uio_pdrv_genirq, as dtc would compile it. It is
 * written here because it names the running kernel's own labels, and a Pi need not have dtc. The
 * clock needs no mention: SPI0 runs from the core's, or RP1's system clock, and neither ever stops.
 */
#include "pi_setup.h"

#include "rp2040/pinmap.h"

#include <endian.h>
#include <string.h>

/* The flattened format, from the Devicetree Specification. */
enum { BEGIN_NODE = 1, END_NODE = 2, PROPERTY = 3, END = 9, VERSION = 17, OLDEST_READER = 16 };
#define MAGIC 0xd00dfeedU
#define UNRESOLVED 0xffffffffU

enum { ALT0 = 4, PULL_DOWN = 1, RP1_MILLIAMPS = 12, OUTPUTS = 1, INPUT = 2 };

struct tree {
    uint32_t words[512];
    char names[512];
    size_t word_count, names_size;
};

static void put(struct tree *tree, const void *bytes, size_t size)
{
    memcpy(tree->words + tree->word_count, bytes, size);
    tree->word_count += (size + 3) / 4;
}

static void put_word(struct tree *tree, size_t word)
{
    put(tree, &(uint32_t){htobe32((uint32_t)word)}, 4);
}

static void begin(struct tree *tree, const char *name)
{
    put_word(tree, BEGIN_NODE);
    put(tree, name, strlen(name) + 1);
}

static void end(struct tree *tree, int levels)
{
    while (levels-- > 0)
        put_word(tree, END_NODE);
}

static void announce(struct tree *tree, const char *name, size_t size)
{
    put_word(tree, PROPERTY);
    put_word(tree, size);
    put_word(tree, tree->names_size);
    memcpy(tree->names + tree->names_size, name, strlen(name) + 1);
    tree->names_size += strlen(name) + 1;
}

static void set_text(struct tree *tree, const char *name, const char *text)
{
    announce(tree, name, strlen(text) + 1);
    put(tree, text, strlen(text) + 1);
}

static void set_cells(struct tree *tree, const char *name, const uint32_t *cells, size_t count)
{
    announce(tree, name, 4 * count);
    for (size_t i = 0; i < count; i++)
        put_word(tree, cells[i]);
}

static void set_cell(struct tree *tree, const char *name, uint32_t cell)
{
    set_cells(tree, name, &cell, 1);
}

static void mux_rp1(struct tree *tree, const uint32_t *pins, size_t count)
{
    char names[32] = "";
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (size_t)snprintf(names + size, sizeof names - size, "gpio%u", pins[i]) + 1;
    announce(tree, "pins", size);
    put(tree, names, size);
    set_text(tree, "function", "spi0");
}

static void mux(struct tree *tree, const struct pi_board *board, uint32_t phandle)
{
    static const uint32_t pins[] = {PINMAP_PI_GPIO_MISO, PINMAP_PI_GPIO_CS, PINMAP_PI_GPIO_MOSI,
                                    PINMAP_PI_GPIO_SCLK};
    bool input = phandle == INPUT;

    begin(tree, input ? SETUP_NAME "-input" : SETUP_NAME "-outputs");
    set_cell(tree, "phandle", phandle);
    if (!board->has_rp1) {
        set_cells(tree, "brcm,pins", pins + !input, input ? 1 : 3);
        set_cell(tree, "brcm,function", ALT0);
        set_cell(tree, "brcm,pull", input ? PULL_DOWN : 0);
    } else if (input) {
        mux_rp1(tree, pins, 1);
        announce(tree, "bias-pull-down", 0);
    } else {
        mux_rp1(tree, pins + 1, 3);
        announce(tree, "bias-disable", 0);
        set_cell(tree, "drive-strength", RP1_MILLIAMPS);
        set_cell(tree, "slew-rate", 1);
    }
    end(tree, 1);
}

static void begin_fragment(struct tree *tree, const char *name)
{
    begin(tree, name);
    set_cell(tree, "target", UNRESOLVED);
    begin(tree, "__overlay__");
}

static void describe(struct tree *tree, const struct pi_board *board)
{
    begin(tree, "");
    set_text(tree, "compatible", board->has_rp1 ? "brcm,bcm2712" : "brcm,bcm2835");
    begin_fragment(tree, "fragment@0");
    mux(tree, board, OUTPUTS);
    mux(tree, board, INPUT);
    end(tree, 2);

    begin_fragment(tree, "fragment@1");
    set_text(tree, "compatible", SETUP_COMPATIBLE);
    set_text(tree, "linux,uio-name", SETUP_NAME);
    /* UIO cannot share an interrupt, and a Pi 4's other SPI controllers have the same one. */
    announce(tree, "interrupts", 0);
    set_text(tree, "pinctrl-names", "default");
    set_cells(tree, "pinctrl-0", (const uint32_t[]){OUTPUTS, INPUT}, 2);
    set_text(tree, "status", "okay");
    end(tree, 2);

    /* Where the loader must put the targets' phandles, and renumber our own. */
    begin(tree, "__fixups__");
    set_text(tree, board->gpio_label, "/fragment@0:target:0");
    set_text(tree, board->spi_label, "/fragment@1:target:0");
    end(tree, 1);
    begin(tree, "__local_fixups__");
    begin(tree, "fragment@1");
    begin(tree, "__overlay__");
    set_cells(tree, "pinctrl-0", (const uint32_t[]){0, 4}, 2);
    end(tree, 4);
    put_word(tree, END);
}

void write_overlay(FILE *out, const struct pi_board *board)
{
    enum { RESERVATIONS_AT = 40, STRUCTURE_AT = RESERVATIONS_AT + 16 };
    struct tree tree = {0}, head = {0};

    describe(&tree, board);
    size_t names_at = STRUCTURE_AT + 4 * tree.word_count;
    const size_t fields[] = {MAGIC,           names_at + tree.names_size,
                             STRUCTURE_AT,    names_at,
                             RESERVATIONS_AT, VERSION,
                             OLDEST_READER,   0,
                             tree.names_size, 4 * tree.word_count};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        put_word(&head, fields[i]);
    fwrite(head.words, 1, STRUCTURE_AT, out);
    fwrite(tree.words, 4, tree.word_count, out);
    fwrite(tree.names, 1, tree.names_size, out);
}
