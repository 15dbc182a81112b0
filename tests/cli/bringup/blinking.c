/* When the firmware's wire test takes over a port's outputs, and when it gives them back. */
#include "driver/box/link/link.h"
#include "driver/box/ports/emu/emu.h"
#include "driver/os/clock.h"
#include "rp2040/wire_test.h"
#include "tests/tap.h"

#include <stdlib.h>
#include <unistd.h>

#define TICK (WIRE_TEST_TICK_MS * MILLISECOND)

/* With no job nothing else raises RELEASE, and the test first does so in the slot after its gap. */
enum { FIRST_BLINK = WIRE_TEST_ONSET + WIRE_TEST_GAP };

static struct link_port *port;

static void pause_for(int64_t ns)
{
    for (int64_t until = port->now(port) + ns; port->now(port) < until;)
        port->sleep(port, until);
}

static bool is_blinking(void)
{
    return port->wait(port, 0, 0) & LINK_RELEASE;
}

/* Sends bad frames for up to that many ticks, and gives how many passed without a blink. */
static int babble(int ticks)
{
    static const struct frame unsound = {FRAME_MIN - 1, 0xff, {0xaa, 0xfe}};

    for (int halves = 0; halves < 2 * ticks; halves++) {
        port->write(port, &unsound, FRAME_MIN, 1000);
        pause_for(TICK / 2);
        if (is_blinking())
            return halves / 2;
    }
    return ticks;
}

static void beat(void)
{
    const struct link_initiator link = {.rate = {{1000}, {1000}}};

    link_notify(&link, port, (const uint8_t[]){NOTICE_BEAT, 0}, 2);
}

int main(void)
{
    char name[32], why[256];
    struct link_report report;
    int unbroken = 0;

    snprintf(name, sizeof name, "blinking-%d", (int)getpid());
    if (papers_emu_open_port(&port, &(struct papers_emu_place){.job = name, .nodes = 1}, why,
                             sizeof why) < 0) {
        printf("Bail out! %s\n", why);
        return EXIT_FAILURE;
    }
    for (int i = 0; i < 3; i++, beat())
        unbroken += babble(WIRE_TEST_ONSET - 2) == WIRE_TEST_ONSET - 2;
    check(unbroken == 3, "a good frame now and then keeps it away, among any number of bad ones");
    for (int i = 0; i < 3; i++, pause_for((WIRE_TEST_QUIET + 1) * TICK))
        unbroken += babble(WIRE_TEST_ONSET - 2) == WIRE_TEST_ONSET - 2;
    check(unbroken == 6, "as do pauses");

    int ticks = babble(2 * FIRST_BLINK);
    check(abs(ticks - FIRST_BLINK) <= 1, "without either, it blinks after %d ticks", ticks);
    beat();
    pause_for(TICK);
    check(babble(WIRE_TEST_SLOTS) == WIRE_TEST_SLOTS, "a good frame ends that");
    check(babble(FIRST_BLINK) < FIRST_BLINK && link_probe(port, 4, &report) == 0,
          "so a link opens even on a port that is blinking");
    port->close(port);
    return done_testing();
}
