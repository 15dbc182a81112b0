#include "agenda.h"

#include "tests/driver/conformance/suite.h"

#include <stdlib.h>

void agenda_add(struct agenda *a, int64_t time, int who)
{
    if (a->count == a->room) {
        a->room = 2 * a->room + 1;
        a->heap = realloc(a->heap, a->room * sizeof *a->heap);
        REQUIRE(a->heap);
    }
    size_t at = a->count++;
    for (; at > 0 && a->heap[(at - 1) / 2].time > time; at = (at - 1) / 2)
        a->heap[at] = a->heap[(at - 1) / 2];
    a->heap[at] = (struct waking){time, who};
}

struct waking agenda_next(struct agenda *a)
{
    struct waking first = a->heap[0];
    struct waking last = a->heap[--a->count];
    size_t at = 0;

    for (size_t child = 1; child < a->count; at = child, child = 2 * at + 1) {
        child += child + 1 < a->count && a->heap[child + 1].time < a->heap[child].time;
        if (a->heap[child].time >= last.time)
            break;
        a->heap[at] = a->heap[child];
    }
    a->heap[at] = last;
    return first;
}
