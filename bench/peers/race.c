#include "race.h"

#include "cli/bench/samples.h"
#include "driver/os/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CONTENDERS_MAX = 16, LAPS_MIN = 3, LAPS_MAX = 201, CALLS_MAX = 1 << 16 };
static const double batch_seconds = 1e-3;
static const double seconds_each = 0.2;

double long_in[LONG_VECTOR], long_out[LONG_VECTOR];

void *track_share(const struct track *track, size_t bytes)
{
    bool owns = track->rank == 0;
    int process = (int)track->largest(owns ? getpid() : 0);
    int number = (int)track->largest(owns ? memfd_create("peers", 0) : -1);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, number);
    int file = open(path, O_RDWR);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED || ftruncate(file, (off_t)bytes) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static double time_batch(const struct track *track, const struct contender *contender, int calls)
{
    contender->call();
    int64_t began = clock_now();
    for (int i = 0; i < calls; i++)
        contender->call();
    return track->largest((double)(clock_now() - began) / (double)SECOND);
}

static int size_batch(const struct track *track, const struct contender *contender)
{
    struct batch_size size = {.calls = 4, .most = CALLS_MAX};
    while (!batch_size_settles(&size, time_batch(track, contender, size.calls) >= batch_seconds))
        continue;
    return size.calls;
}

void race(const struct track *track, const struct contender *contenders, int count)
{
    struct samples each_call[CONTENDERS_MAX] = {0};
    int calls[CONTENDERS_MAX];
    for (int i = 0; i < LONG_VECTOR; i++)
        long_in[i] = i + track->rank;
    for (int i = 0; i < count; i++)
        calls[i] = size_batch(track, &contenders[i]);

    int laps = 0;
    for (double spent = 0; laps < LAPS_MIN || (laps < LAPS_MAX && spent < seconds_each * count);
         laps++) {
        for (int i = 0; i < count; i++) {
            double seconds = time_batch(track, &contenders[i], calls[i]);
            samples_add(&each_call[i], seconds / calls[i]);
            spent += seconds;
        }
    }
    for (int i = 0; i < count; i++) {
        if (track->rank == 0)
            printf("%s,%s,%d,%.4f\n", contenders[i].who, contenders[i].op, track->size,
                   samples_quantile(&each_call[i], 0.5) * 1e6);
        samples_free(&each_call[i]);
    }
}
