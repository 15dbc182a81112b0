/* A node on the emulator, below the link. `emu_node SCENE` plays one scene and prints its result.
 */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/box/ports/emu/emu.h"
#include "driver/os/clock.h"
#include "engine/link/frame.h"

enum { ROUNDS = 200, INSTRUCTIONS = 12000 };

static struct link_port *port;
static struct papers_emu_place place;

/* A read means nothing to a box that offers nothing. */
static void read_often(int rounds)
{
    uint32_t bytes[LINK_TRANSFER_MAX / 4];

    for (int round = 0; round < rounds; round++)
        port->read(port, bytes, 1, LINK_DOWN_PERIOD_NS);
}

static void sleep_for(int64_t ns)
{
    for (int64_t until = port->now(port) + ns; port->now(port) < until;)
        port->sleep(port, until);
}

static int await_change(int64_t limit_ns)
{
    return port->wait(port, (unsigned)port->wait(port, 0, 0) & (LINK_ATTN | LINK_RELEASE),
                      limit_ns);
}

static void compute_for(int64_t duration)
{
    for (int64_t end = clock_now() + duration; clock_now() < end;)
        continue;
}

static int64_t time_reads(int64_t computing)
{
    int64_t start = port->now(port);

    read_often(ROUNDS);
    compute_for(computing);
    read_often(ROUNDS);
    return port->now(port) - start;
}

/* Rank 0 sleeps throughout, so that time could run on if it were allowed to. */
static void computes(void)
{
    read_often(1);
    if (place.node == 0)
        sleep_for(50 * MILLISECOND);
    else
        printf("%" PRId64 " ns more\n", time_reads(30 * MILLISECOND) - time_reads(0));
}

static void is_charged(void)
{
    int64_t start = port->now(port);
    int64_t look = port->now(port) - start;

    port->charge(port, INSTRUCTIONS);
    port->wait(port, 0, 0);
    printf("%" PRId64 " ns for the clock, %" PRId64 " ns for the rest\n", look,
           port->now(port) - start - 2 * look);
}

/* Rank 0 needs time to pass while rank 1 is away, and then ends it. */
static void outlives(void (*absence)(void))
{
    FILE *file = fopen(getenv("NOTE"), place.node == 1 ? "w" : "a+");
    char text[32];

    if (place.node == 1) {
        fprintf(file, "%d\n", (int)getpid());
        fclose(file);
        absence();
        return;
    }
    do {
        read_often(ROUNDS);
        await_change(30 * MILLISECOND);
        rewind(file);
    } while (!fgets(text, sizeof text, file));
    await_change(30 * MILLISECOND);
    fclose(file);
    puts("went on");
    kill((pid_t)strtol(text, NULL, 10), SIGKILL);
}

static void sleep_for_ever(void)
{
    pause();
}

static void spin_for_ever(void)
{
    compute_for(100 * SECOND);
}

static void stop(void)
{
    raise(SIGSTOP);
}

static void die(void)
{
    raise(SIGKILL);
}

static void idles(void)
{
    int64_t start = port->now(port);

    await_change(SECOND);
    sleep_for(SECOND);
    printf("%" PRId64 " ms\n", (port->now(port) - start) / MILLISECOND);
}

/* At this pace an hour is far off, so the sleep must give up. */
static void naps(void)
{
    int64_t start = port->now(port);

    port->sleep(port, start + 3600 * SECOND);
    puts(port->now(port) - start < 1800 * SECOND ? "came back early" : "slept on");
}

static void command(const char *words, char *answer, size_t size)
{
    struct papers_emu_console *console;

    if (papers_emu_open_console(&console, &place, answer, size) == 0) {
        papers_emu_command(console, words, answer, size);
        papers_emu_close_console(console);
    }
}

static void *wait_long(void *pins)
{
    *(int *)pins = port->wait(port, 0, 3600 * SECOND);
    return NULL;
}

/* The wait ends only once the other thread has done its reads, and raised RELEASE. */
static void waits_in_a_thread(void)
{
    char answer[256];
    pthread_t waiter;
    int pins = 0;

    command("stuck node0 attn 0; stuck node0 release 0", answer, sizeof answer);
    sleep_for(MICROSECOND);
    pthread_create(&waiter, NULL, wait_long, &pins);
    sleep_for(20 * MILLISECOND);
    read_often(ROUNDS);
    command("stuck node0 release 1", answer, sizeof answer);
    port->idle(port);
    pthread_join(waiter, NULL);
    printf("pins %d\n", pins);
}

/* Every length, both ways. With MISO tied high, a read must give nothing but ones. */
static void transfers(void)
{
    _Alignas(4) uint8_t bytes[LINK_TRANSFER_MAX];
    char answer[256];
    int wrong = 0;

    command("off box0; stuck node0 miso 1", answer, sizeof answer);
    for (unsigned count = 1; count <= LINK_TRANSFER_MAX; count += count < 20 ? 1 : 11) {
        for (unsigned i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(count + i * 37);
        wrong += port->write(port, bytes, count, count % 8 ? LINK_UP_PERIOD_NS : 333) < 0;
        int taken = port->read(port, bytes, count, LINK_DOWN_PERIOD_NS);
        wrong += taken < (int)count || taken > LINK_TRANSFER_MAX;
        for (int i = 0; i < taken; i++)
            wrong += bytes[i] != UINT8_MAX;
    }
    sleep_for(MICROSECOND);
    command("get node0.misuses", answer, sizeof answer);
    printf("%d wrong, %s misuses\n", wrong, answer);
}

static void loses_the_emulator(void)
{
    int result;

    puts("ready");
    fflush(stdout);
    while ((result = await_change(SECOND)) >= 0)
        continue;
    puts(strerror(-result));
}

static const struct scene {
    const char *name;
    void (*play)(void);
    void (*absence)(void);
} scenes[] = {
    {"computes", computes, NULL},
    {"is-charged", is_charged, NULL},
    {"naps", naps, NULL},
    {"idles", idles, NULL},
    {"waits-in-a-thread", waits_in_a_thread, NULL},
    {"transfers", transfers, NULL},
    {"dies", die, NULL},
    {"loses-the-emulator", loses_the_emulator, NULL},
    {"sleeps", NULL, sleep_for_ever},
    {"spins", NULL, spin_for_ever},
    {"stops", NULL, stop},
};

static int number(const char *name, int usual)
{
    const char *text = getenv(name);

    return text ? (int)strtol(text, NULL, 10) : usual;
}

int main(int argc, char **argv)
{
    char why[256];

    place = (struct papers_emu_place){.job = getenv("PAPERS_JOB"),
                                      .node = number("PAPERS_RANK", 0),
                                      .nodes = number("PAPERS_SIZE", 1)};
    if (papers_emu_open_port(&port, &place, why, sizeof why) < 0) {
        puts(why);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (argc < 2 || strcmp(argv[1], scenes[i].name) != 0)
            continue;
        if (scenes[i].play)
            scenes[i].play();
        else
            outlives(scenes[i].absence);
    }
    port->close(port);
    return EXIT_SUCCESS;
}
