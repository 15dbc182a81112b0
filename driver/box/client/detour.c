/*
 * A round whose table found no room. Waiting for room could deadlock: those who have it may need
 * members that come only after this call. So the members build the table themselves, by a fold,
 * which needs no shared room: each puts its part among zeros, and all take the OR.
 */
#include "client.h"

#include "driver/os/float_mode.h"

#include <stdlib.h>

static size_t part_bytes(const struct detour *detour)
{
    return detour->piece.count * aggregate_stride(&detour->call, detour->piece.size);
}

struct detour *detour_new(const struct aggregate *call, const struct aggregate_piece *piece)
{
    struct detour head = {.call = *call, .piece = *piece};
    size_t size = (size_t)piece->size;
    size_t words = (size * part_bytes(&head) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct detour *detour =
        calloc(1, sizeof head + words * sizeof(uint64_t) + size * sizeof(void *));

    if (!detour)
        return NULL;
    *detour = head;
    detour->fold = (struct aggregate){.kind = AGGREGATE_REDUCE,
                                      .type = PAPERS_U64,
                                      .op = PAPERS_OR,
                                      .count = words,
                                      .in = detour->table,
                                      .out = detour->table};
    aggregate_put(call, piece, (char *)detour->table + (size_t)piece->rank * part_bytes(detour));
    return detour;
}

void detour_finish(struct detour *detour)
{
    const void **parts = (const void **)(detour->table + detour->fold.count);

    for (int member = 0; member < detour->piece.size; member++)
        parts[member] = (const char *)detour->table + (size_t)member * part_bytes(detour);
    float_mode mode = float_mode_standardise();
    aggregate_get(&detour->call, &detour->piece, parts);
    float_mode_restore(mode);
    free(detour);
}
