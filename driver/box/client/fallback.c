/*
 * A round whose table found no room. Waiting for room could deadlock: those who have it may need
 * members that come only after this call. So the members build the table themselves, by a fold,
 * which needs no shared room: each puts its part among zeros, and all take the OR.
 */
#include "client.h"

#include "driver/os/float_mode.h"

#include <stdlib.h>

static size_t part_bytes(const struct fallback *fallback)
{
    return fallback->piece.count * aggregate_stride(&fallback->call, fallback->piece.size);
}

struct fallback *fallback_new(const struct aggregate *call, const struct aggregate_piece *piece)
{
    struct fallback head = {.call = *call, .piece = *piece};
    size_t size = (size_t)piece->size;
    size_t words = (size * part_bytes(&head) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct fallback *fallback =
        calloc(1, sizeof head + words * sizeof(uint64_t) + size * sizeof(void *));

    if (!fallback)
        return NULL;
    *fallback = head;
    fallback->fold = (struct aggregate){.kind = AGGREGATE_REDUCE,
                                        .type = PAPERS_U64,
                                        .op = PAPERS_OR,
                                        .count = words,
                                        .in = fallback->table,
                                        .out = fallback->table};
    aggregate_put(call, piece,
                  (char *)fallback->table + (size_t)piece->rank * part_bytes(fallback));
    return fallback;
}

void fallback_finish(struct fallback *fallback)
{
    const void **parts = (const void **)(fallback->table + fallback->fold.count);

    for (int member = 0; member < fallback->piece.size; member++)
        parts[member] = (const char *)fallback->table + (size_t)member * part_bytes(fallback);
    float_mode mode = float_mode_standardise();
    aggregate_get(&fallback->call, &fallback->piece, parts);
    float_mode_restore(mode);
    free(fallback);
}
