#include "placement.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_first_thread_of_core(int processor)
{
    char text[96];
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
             processor);
    FILE *file = fopen(text, "re");
    if (!file)
        return true;
    bool first = !fgets(text, sizeof text, file) || strtol(text, NULL, 10) == processor;
    fclose(file);
    return first;
}

void placement_survey(struct placement *placement)
{
    cpu_set_t allowed;
    placement->count = 0;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (int siblings = 0; siblings < 2; siblings++)
        for (int processor = 0; processor < CPU_SETSIZE; processor++)
            if (CPU_ISSET(processor, &allowed) && is_first_thread_of_core(processor) == !siblings)
                placement->processors[placement->count++] = processor;
}

void placement_pin(const struct placement *placement, int rank, int nodes)
{
    if (placement->count == 0)
        return;
    int index = nodes <= placement->count ? rank : rank * placement->count / nodes;
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(placement->processors[index], &own);
    sched_setaffinity(0, sizeof own, &own);
}
