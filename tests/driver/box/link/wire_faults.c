/* The wire test and the pace, against the firmware. It needs no job. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/box/link/link.h"
#include "driver/box/link/wire_test.h"
#include "driver/box/ports/emu/emu.h"
#include "papers.h"
#include "tests/tap.h"

static struct papers_emu_console *console;
static struct papers_pins *pins;
static char text[256];

static void inject(const char *script)
{
    if (papers_emu_command(console, "mend node0", text, sizeof text) < 0 ||
        papers_emu_command(console, script, text, sizeof text) < 0) {
        printf("Bail out! %s\n", text);
        exit(1);
    }
}

static void expect(const char *script, struct wire_finding up, struct wire_finding down)
{
    struct wire_report report;

    inject(script);
    check(link_test_wires(pins, &report) == 0 && report.outcome == WIRES_EXPLAINED &&
              !memcmp(&report.up, &up, sizeof up) && !memcmp(&report.down, &down, sizeof down),
          "the wire test names: %s", script);
    inject("");
    check(link_count_errors(pins, LINK_GAP_NS, 1, text, sizeof text) == 0, "then the link works");
}

static void test_wires(void)
{
    static const char *const names[] = {"data", "strobe", "arrive", "reply", "attn", "release"};
    const struct wire_finding sound = {WIRE_SOUND, 0, 0};
    char script[64];

    expect("mend node0", sound, sound);
    for (unsigned i = 0; i < 6; i++) {
        unsigned wire = i % 3, next = (i + 1) % 3;
        const struct wire_finding findings[] = {
            {i == 1 ? WIRE_STUCK_HIGH : WIRE_STUCK_LOW, wire, wire},
            {i == 1 ? WIRE_STUCK_LOW : WIRE_STUCK_HIGH, wire, wire},
            {WIRE_SWAPPED, wire < next ? wire : next, wire < next ? next : wire}};
        const char *const verbs[] = {"open", "stuck", "swap"};
        const char *const objects[] = {"", i == 1 ? "0" : "1", names[i - wire + next]};
        for (unsigned kind = 0; kind < 3; kind++) {
            snprintf(script, sizeof script, "%s node0 %s %s", verbs[kind], names[i], objects[kind]);
            expect(script, i < 3 ? findings[kind] : sound, i < 3 ? sound : findings[kind]);
        }
    }

    struct wire_report report;
    inject("unplug node0");
    check(link_test_wires(pins, &report) == 0 && report.outcome == WIRES_SILENT,
          "with no cable it finds silence");
    check(link_count_errors(pins, LINK_GAP_NS, 1, text, sizeof text) == PAPERS_EBOX &&
              strstr(text, "no box"),
          "and a session says that there is no box");
}

static void test_pace(void)
{
    inject("slow node0 60ns");
    check(link_count_errors(pins, LINK_GAP_NS, 2, text, sizeof text) == 2,
          "on a slow cable the fastest pace makes errors, and slows by itself");
    check(link_count_errors(pins, 4 * LINK_GAP_NS, 20, text, sizeof text) == 0,
          "a slower pace makes none");
}

int main(void)
{
    char job[32];
    const struct papers_emu_place place = {.job = job, .nodes = 1};
    struct transport *transport;

    setenv("PAPERS_EMU_PACE", "1000", 1);
    snprintf(job, sizeof job, "wires-%d", (int)getpid());
    if (papers_emu_open_pins(&pins, &place, text, sizeof text) < 0 ||
        papers_emu_open_console(&console, &place, text, sizeof text) < 0) {
        printf("Bail out! %s\n", text);
        return 1;
    }
    test_wires();
    test_pace();
    setenv("PAPERS_PACE", "fast", 1);
    check(link_transport_open(&transport, pins, text, sizeof text) == PAPERS_ECONFIG &&
              strstr(text, "PAPERS_PACE"),
          "a bad PAPERS_PACE is refused by name");
    papers_emu_close_console(console);
    return done_testing();
}
