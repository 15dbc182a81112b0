/* A node on the emulator, below libpapers. `emu_node SCENE` plays one scene and prints its result.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/box/ports/emu/emu.h"
#include "driver/os/clock.h"

enum { ROUNDS = 200, LONG_EXCHANGE = 3000 };

static struct papers_pins *pins;
static int rank;

static uint64_t now(void)
{
    return pins->ops->now_ns(pins);
}

/* ARRIVE means nothing to a box with no job. */
static void write_and_read(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        pins->ops->write(pins, round & 1 ? 4 : 0);
        pins->ops->read(pins);
    }
}

static void compute_for(int64_t duration)
{
    for (int64_t end = clock_now() + duration; clock_now() < end;)
        continue;
}

/* Rank 0 waits on the wires throughout, so that time could run on if it were allowed to. */
static void computes(void)
{
    if (rank == 0) {
        pins->ops->wait(pins, 0, 0, 50 * MILLISECOND);
        return;
    }
    uint64_t start = now();
    write_and_read(ROUNDS);
    compute_for(30 * MILLISECOND);
    write_and_read(ROUNDS);
    printf("%" PRIu64 " ns\n", now() - start);
}

/* Rank 0 needs time to pass while rank 1 is away, and then ends it. */
static void outlives(void (*absence)(void))
{
    const char *note = getenv("NOTE");
    FILE *file = fopen(note, rank == 1 ? "w" : "a+");
    char text[32];

    if (rank == 1) {
        fprintf(file, "%d\n", (int)getpid());
        fclose(file);
        absence();
        return;
    }
    do {
        write_and_read(ROUNDS);
        pins->ops->wait(pins, 0, 0, 30 * MILLISECOND);
        rewind(file);
    } while (!fgets(text, sizeof text, file));
    pins->ops->wait(pins, 0, 0, 30 * MILLISECOND);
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

static void exchanges(void)
{
    static uint8_t out[LONG_EXCHANGE], in[LONG_EXCHANGE];
    uint64_t start = now();

    memset(in, UINT8_MAX, sizeof in);
    pins->ops->exchange(pins, out, in, LONG_EXCHANGE, 50);
    printf("%" PRIu64 " ns, %s\n", now() - start,
           memchr(in, UINT8_MAX, sizeof in) ? "some unread" : "all read");
}

static void idles(void)
{
    uint64_t start = now();

    pins->ops->wait(pins, 0, 0, 2 * SECOND);
    printf("%" PRIu64 " ms\n", (now() - start) / MILLISECOND);
}

static void leaves_lines_high(void)
{
    pins->ops->write(pins, 4);
    pins->ops->flush(pins);
    die();
}

static void loses_the_emulator(void)
{
    int result;

    puts("ready");
    fflush(stdout);
    while ((result = pins->ops->wait(pins, 0, 0, MILLISECOND)) >= 0)
        continue;
    puts(strerror(-result));
}

static const struct scene {
    const char *name;
    void (*play)(void);
    void (*absence)(void);
} scenes[] = {
    {"computes", computes, NULL},
    {"exchanges", exchanges, NULL},
    {"idles", idles, NULL},
    {"leaves-lines-high", leaves_lines_high, NULL},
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

    rank = number("PAPERS_RANK", 0);
    struct papers_emu_place place = {
        .job = getenv("PAPERS_JOB"), .node = rank, .nodes = number("PAPERS_SIZE", 1)};

    if (papers_emu_open_pins(&pins, &place, why, sizeof why) < 0) {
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
    pins->ops->close(pins);
    return EXIT_SUCCESS;
}
