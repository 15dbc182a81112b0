/* Prints the doctor's words for each short between two wires, which the emulator cannot make. */
#include "driver/link/wire_test.h"
#include "engine/link/frame.h"
#include "tools/papers/bringup/doctor.h"

static struct wire_finding up, down;
static unsigned written;

static int write_lines(struct papers_pins *pins, unsigned lines)
{
    (void)pins;
    written = lines;
    return 0;
}

static int read_lines(struct papers_pins *pins)
{
    (void)pins;
    return (int)wire_distort(&down, false, link_test_pattern[wire_distort(&up, false, written)]);
}

static int pause_lines(struct papers_pins *pins, uint32_t gap_ns)
{
    (void)pins, (void)gap_ns;
    return 0;
}

static int wait_on_lines(struct papers_pins *pins, unsigned mask, unsigned seen, uint64_t limit_ns)
{
    (void)mask, (void)seen, (void)limit_ns;
    return read_lines(pins);
}

static int exchange_lines(struct papers_pins *pins, const uint8_t *out, uint8_t *in, size_t count,
                          uint32_t gap_ns)
{
    (void)gap_ns;
    for (size_t i = 0; i < count; i++) {
        written = out[i];
        in[i] = (uint8_t)read_lines(pins);
    }
    return 0;
}

int main(void)
{
    static const struct papers_pins_ops ops = {.write = write_lines,
                                               .read = read_lines,
                                               .pause = pause_lines,
                                               .wait = wait_on_lines,
                                               .exchange = exchange_lines};
    struct wiring wiring;
    wiring_set_default(&wiring);
    for (unsigned wire = 0; wire < CABLE_WIRES; wire++) {
        up = down = (struct wire_finding){WIRE_SOUND, 0, 0};
        *(wire < WIRES_EACH_WAY ? &up : &down) =
            (struct wire_finding){WIRE_SHORTED, wire % WIRES_EACH_WAY, (wire + 1) % WIRES_EACH_WAY};
        examine_wires(&(struct papers_pins){.ops = &ops}, &wiring);
    }
    return 0;
}
