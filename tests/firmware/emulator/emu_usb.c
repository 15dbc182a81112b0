/* The link against the image, over both USB interfaces, and the LEDs that follow a job. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/box/ports/emu/emu.h"
#include "driver/box/ports/endpoint.h"
#include "driver/os/clock.h"
#include "engine/link/initiator.h"
#include "papers.h"
#include "tests/tap.h"

enum { OPERATIONS = 50, CALL_KINDS = 6 };
enum { TURNAROUND_LIMIT_NS = 20000, LONGEST_HOLD_NS = 220000 };

static const struct papers_emu_place place = {.job = "", .nodes = 1};
static struct papers_emu_console *console;
static char text[512];

static void must(bool succeeded)
{
    if (succeeded)
        return;
    printf("Bail out! %s\n", text);
    exit(EXIT_FAILURE);
}

static const char *command(const char *words)
{
    must(papers_emu_command(console, words, text, sizeof text) == 0);
    return text;
}

static long figure(const char *words)
{
    return strtol(command(words), NULL, 10);
}

static struct link_port *open_port(bool hid)
{
    struct link_port *port = NULL;

    must(papers_emu_open_usb(&port, hid, &place, text, sizeof text) == 0);
    return port;
}

struct session {
    struct link_port *port;
    struct link_initiator link;
};

/* Gives the stage that follows the present one, or that one after a second. */
static unsigned next_stage(struct session *session)
{
    struct link_port *port = session->port;
    struct frame frame;
    unsigned stage = session->link.stage;

    for (int64_t end = port->now(port) + SECOND;
         session->link.stage == stage && port->now(port) < end;)
        link_receive(&session->link, port, MILLISECOND, true, &frame);
    return session->link.stage;
}

static struct session open_session(bool hid)
{
    static uint32_t nonce;
    struct session session = {.port = open_port(hid)};

    link_open(&session.link, session.port, nonce += 0x12345679, 0, false);
    snprintf(text, sizeof text, "the link does not open");
    must(next_stage(&session) == LINK_OPEN);
    return session;
}

static void close_session(struct session *session)
{
    link_close(&session->link, session->port);
    session->port->close(session->port);
}

static papers_t *open_job(const char *box)
{
    papers_t *job = NULL;
    int status = papers_open(&job, box);

    snprintf(text, sizeof text, "%s", papers_strerror(status));
    must(status == 0);
    return job;
}

static bool ends_with(struct session *session, enum link_stage stage, int error)
{
    bool ended = next_stage(session) == stage && session->link.error == error;

    close_session(session);
    return ended;
}

static bool usb_light_is(const char *colour)
{
    command("run 45ms");
    return strcmp(strrchr(command("get box0.leds"), ' ') + 1, colour) == 0;
}

/* It leaves the answer to an opening of its own in the box, unread. */
static void abandon_an_opening(bool hid)
{
    struct link_port *port = open_port(hid);
    struct link_initiator link;

    for (uint32_t nonce = 0; nonce < 3; nonce++)
        link_open(&link, port, nonce, 0, false);
    port->close(port);
}

static void test_operations(const char *box, bool hid)
{
    abandon_an_opening(hid);

    papers_t *job = open_job(box);
    int failures = 0;

    check(usb_light_is("green"), "%s opens past an earlier program's packets, and is green", box);
    int64_t began = clock_now();
    command("clear");
    for (int i = 0; i < OPERATIONS; i++)
        failures += papers_barrier(job) != 0;

    /* Heartbeats go by the real clock. */
    long beats = 2 + (clock_now() - began) / (PROTOCOL_SILENCE_MS / 5 * MILLISECOND);
    check(failures == 0 && figure("get box0.usb_out_transfers") <= OPERATIONS + beats &&
              figure("get box0.usb_in_transfers") == OPERATIONS,
          "%s: an operation is one OUT and one IN", box);

    uint8_t record[ENGINE_STATUS_MAX];
    struct link_port *onlooker = open_port(hid);

    check(usb_read_status(onlooker, record) > 0 && papers_barrier(job) == 0,
          "%s: the status can be read without disturbing the job", box);
    onlooker->close(onlooker);
    papers_close(job);
    check(usb_light_is("dark"), "%s: the light goes out when the program ends", box);
}

static int call_of_kind(papers_t *job, papers_cells_t *cell, int kind)
{
    uint64_t in[PROTOCOL_PIECE_MAX / 8], out[PROTOCOL_PIECE_MAX / 8];
    int64_t old;

    memset(in, 0x55, sizeof in);
    switch (kind) {
    case 0:
        return papers_barrier(job);
    case 1:
        return papers_fetch_add(cell, 0, INT64_MAX / 3, &old);
    case 2:
        return papers_gather(job, in, out, sizeof in, PAPERS_U8);
    case 3:
        return papers_reduce(job, in, out, sizeof in / 8, PAPERS_F64, PAPERS_SUM);
    default:
        return papers_reduce(job, in, out, sizeof in / 8, PAPERS_I64, PAPERS_SUM);
    }
}

/* Calls of every size, like and unlike the one before, at all points of a frame and of a tick. */
static void test_turnaround(const char *box)
{
    papers_t *job = open_job(box);
    papers_cells_t *cell = NULL;
    int failures = 0;

    must(papers_cells_alloc(job, 1, &cell) == 0);
    command("clear");
    for (int i = 0; i < 4 * OPERATIONS; i++) {
        failures += call_of_kind(job, cell, i % CALL_KINDS) != 0;
        command(i % 4 == 0 ? "run 2137us" : "run 37us");
    }

    long worst = figure("get box0.usb_early_turnaround_ns.max");

    check(failures == 0 && worst > 0 && worst <= TURNAROUND_LIMIT_NS,
          "%s: the box answers within %ld ns", box, worst);
    worst = figure("get box0.usb_turnaround_ns.max");
    check(worst <= TURNAROUND_LIMIT_NS + LONGEST_HOLD_NS, "%s: or %ld ns, late in a frame", box,
          worst);
    papers_close(job);
}

static bool ran_from_flash(const char *trace)
{
    FILE *file = fopen(trace, "r");
    char line[64];
    long lines = 0;
    bool found = false;

    must(file != NULL);
    for (; fgets(line, sizeof line, file); lines++)
        found |= strstr(line, " 0x100") != NULL && strlen(strchr(line, 'x')) > 9;
    fclose(file);
    must(lines > 0);
    return found;
}

/* The emulator charges nothing for flash, so its times hold only for code in RAM. */
static void test_code_is_in_ram(void)
{
    char trace[] = "/tmp/papers-usb-trace-XXXXXX";
    char words[64];
    papers_t *job = open_job("emu:usb");
    papers_cells_t *cell = NULL;

    must(close(mkstemp(trace)) == 0 && papers_cells_alloc(job, 1, &cell) == 0);
    snprintf(words, sizeof words, "trace box0 10ms %s", trace);

    bool flash = false;

    for (int stretch = 0; stretch < 3; stretch++) { /* enough to hold a tick */
        command(words);
        for (int kind = 0; kind < CALL_KINDS; kind++)
            must(call_of_kind(job, cell, kind) == 0);
        command("run 10ms");
        flash |= ran_from_flash(trace);
    }
    check(!flash, "no operation runs code from flash");
    command(words);
    papers_close(job);
    command("run 10ms");
    check(ran_from_flash(trace), "as leaving the job does");
    unlink(trace);
}

static void test_faults(const char *box, bool hid)
{
    struct session first = open_session(hid), second = open_session(!hid);

    check(ends_with(&first, LINK_RESET, 0), "%s: a second opener ends the first", box);
    check(next_stage(&second) == LINK_OPEN, "%s: whose closing leaves the second alone", box);
    close_session(&second);

    first = open_session(hid);
    command("after 1ms unplug node0");
    check(ends_with(&first, LINK_PORT_FAILED, -ENODEV), "%s: a pulled cable ends a wait", box);
    command("plug node0");

    first = open_session(hid);
    command("after 1ms reset box0");
    check(ends_with(&first, LINK_PORT_FAILED, -ENODEV),
          "%s: so does a reset, after plugging in again", box);
}

static void test_strange_packets(const char *box, bool hid)
{
    static const uint8_t greeting[] = {0, 1, 0, 1, 'a', ' ', 'n', 'o', 'n', 'c', 'e', '.'};
    static const uint8_t junk[][4] = {{0}, {1, 2, 1, 2}, {3, 0, 0, 0}, {0x7f, 1, 2, 3}};
    struct session session = open_session(hid);
    struct papers_endpoint *endpoint = (struct papers_endpoint *)session.port;
    const uint8_t *echo = endpoint->in + hid;

    session.port->write(session.port, greeting, sizeof greeting, 0);
    check(endpoint->receive(endpoint, SECOND) >= (int)sizeof greeting &&
              memcmp(echo, greeting, 3) == 0 && echo[3] == PAPERS_USB_VERSION &&
              memcmp(echo + 4, greeting + 4, 8) == 0,
          "%s: a host of version 1 is told the box's version, with no tag", box);
    for (size_t i = 0; i < sizeof junk / sizeof *junk; i++)
        session.port->write(session.port, junk[i], sizeof *junk, 0);
    check(next_stage(&session) == LINK_OPEN, "%s: a session outlasts that, and broken frames", box);
    close_session(&session);
}

static void test_death(void)
{
    papers_emu_console_idle(console);

    pid_t child = fork();

    if (child == 0) {
        open_job("emu:usb");
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    /* Its broker notices in real time. */
    for (int64_t end = clock_now() + 20 * SECOND; !usb_light_is("magenta") && clock_now() < end;)
        papers_emu_console_idle(console);
    check(usb_light_is("magenta"), "a killed node's light shows a fault");
    papers_close(open_job("emu:usb"));
    check(usb_light_is("dark"), "the next program clears it");
}

static void test_needless_configuration(void)
{
    for (int round = 0; round < 2; round++) {
        struct session session = open_session(false);

        close_session(&session);
        command("reconfigure box0");
        command("run 1ms");
    }
    papers_close(open_job("emu:usb"));
    check(figure("get box0.usb_toggle_errors") > 0, "opening outlasts packets lost to the toggles");
}

static void test_bootloader(void)
{
    uint8_t record[ENGINE_STATUS_MAX];
    struct link_port *port = open_port(false);
    int result = usb_enter_bootloader(port);

    command("run 50ms");
    check(result == 0 && figure("get box0.bootloader_entries") == 1 &&
              usb_read_status(port, record) == -ENODEV,
          "the box reboots to its bootloader on request");
    port->close(port);
}

int main(void)
{
    snprintf(text, sizeof text, "usb-test-%d", (int)getpid());
    setenv("PAPERS_EMU_NAME", text, 1);
    setenv("PAPERS_EMU_LAYOUT", "u", 1);
    setenv("PAPERS_EMU_PACE", "1000", 1);
    must(papers_emu_open_console(&console, &place, text, sizeof text) == 0);

    test_operations("emu:usb", false);
    test_operations("emu:hid", true);
    test_turnaround("emu:usb");
    test_turnaround("emu:hid");
    test_code_is_in_ram();
    test_faults("emu:usb", false);
    test_faults("emu:hid", true);
    test_strange_packets("emu:usb", false);
    test_strange_packets("emu:hid", true);
    test_death();
    check(figure("get box0.usb_toggle_errors") == 0 && figure("get box0.led_timing_errors") == 0,
          "no packet had the wrong toggle, and no LED pulse the wrong length");
    check(figure("get box0.usb_late_offers") == 0, "no bulk packet was offered late in a frame");
    test_needless_configuration();
    test_bootloader();
    papers_emu_close_console(console);
    return done_testing();
}
