/* Pin access in the emulator. Steps that return nothing wait here for one that does. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "emu_socket.h"

enum step_kind { STEP_WRITE, STEP_PAUSE, STEP_READ, STEP_WAIT };

enum { STEPS_PER_EXCHANGE = 3, MAX_STEPS = 2048 };

struct step {
    uint8_t kind;
    uint8_t lines;
    uint8_t mask;
    uint8_t spare[5];
    uint64_t ns;
};

struct emu_pins {
    struct papers_pins pins;
    struct emu_socket connection;
    size_t held;
    struct step steps[MAX_STEPS];
};

static struct emu_pins *emu_of(struct papers_pins *pins)
{
    return (struct emu_pins *)pins;
}

static int play(struct emu_pins *emu, uint8_t *readings, size_t count, bool then_idle)
{
    const struct emu_call call = {EMU_PINS,        emu->steps, emu->held * sizeof *emu->steps,
                                  readings,        count,      then_idle,
                                  emu->pins.barred};
    int result = emu_socket_call(&emu->connection, &call);

    emu->held = 0;
    return result < 0 ? result : 0;
}

static int flush(struct papers_pins *pins)
{
    return emu_of(pins)->held > 0 ? play(emu_of(pins), NULL, 0, false) : 0;
}

static void append(struct emu_pins *emu, enum step_kind kind, unsigned lines, unsigned mask,
                   uint64_t ns)
{
    emu->steps[emu->held++] = (struct step){
        .kind = (uint8_t)kind, .lines = (uint8_t)lines, .mask = (uint8_t)mask, .ns = htole64(ns)};
}

/* Always leaves room for one exchange. */
static int hold(struct papers_pins *pins, enum step_kind kind, unsigned lines, uint64_t ns)
{
    append(emu_of(pins), kind, lines, 0, ns);
    return emu_of(pins)->held + STEPS_PER_EXCHANGE > MAX_STEPS ? flush(pins) : 0;
}

static int write_lines(struct papers_pins *pins, unsigned lines)
{
    return hold(pins, STEP_WRITE, lines, 0);
}

static int pause_for_gap(struct papers_pins *pins, uint32_t gap_ns)
{
    return hold(pins, STEP_PAUSE, 0, gap_ns);
}

static int sample(struct emu_pins *emu, enum step_kind kind, unsigned seen, unsigned mask,
                  uint64_t ns)
{
    uint8_t reading = 0;

    append(emu, kind, seen, mask, ns);

    int result = play(emu, &reading, 1, false);

    return result < 0 ? result : reading;
}

static int read_lines(struct papers_pins *pins)
{
    return sample(emu_of(pins), STEP_READ, 0, 0, 0);
}

static int wait_for_change(struct papers_pins *pins, unsigned mask, unsigned seen,
                           uint64_t timeout_ns)
{
    return sample(emu_of(pins), STEP_WAIT, seen, mask, timeout_ns);
}

static int exchange(struct papers_pins *pins, const uint8_t *out, uint8_t *in, size_t count,
                    uint32_t gap_ns)
{
    struct emu_pins *emu = emu_of(pins);
    int result = 0;

    for (size_t done = 0, next = 0; done < count && result == 0; done = next) {
        for (; next < count && emu->held + STEPS_PER_EXCHANGE <= MAX_STEPS; next++) {
            append(emu, STEP_WRITE, out[next], 0, 0);
            append(emu, STEP_PAUSE, 0, 0, gap_ns);
            append(emu, STEP_READ, 0, 0, 0);
        }
        result = play(emu, in + done, next - done, false);
    }
    return result;
}

static int idle(struct papers_pins *pins)
{
    return play(emu_of(pins), NULL, 0, true);
}

static uint64_t now_ns(struct papers_pins *pins)
{
    return emu_socket_now(&emu_of(pins)->connection);
}

static void close_pins(struct papers_pins *pins)
{
    flush(pins);
    emu_socket_close(&emu_of(pins)->connection);
    free(pins);
}

int papers_emu_open_pins(struct papers_pins **pins, const struct papers_emu_place *place, char *why,
                         size_t why_size)
{
    static const struct papers_pins_ops ops = {
        .write = write_lines,
        .read = read_lines,
        .pause = pause_for_gap,
        .wait = wait_for_change,
        .exchange = exchange,
        .flush = flush,
        .idle = idle,
        .now_ns = now_ns,
        .close = close_pins,
    };
    struct emu_pins *emu = calloc(1, sizeof *emu);

    if (!emu)
        return emu_explain(why, why_size, ENOMEM, "out of memory");

    int result = emu_socket_open(&emu->connection, EMU_LINK, place, why, why_size);

    if (result < 0) {
        free(emu);
        return result;
    }
    emu->pins.ops = &ops;
    *pins = &emu->pins;
    return 0;
}
