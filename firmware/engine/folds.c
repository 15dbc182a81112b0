#include "folds.h"

#include "mask.h"

static void find_word(const struct fold *f, int32_t wanted)
{
    mask_empty(f->call.out, f->piece.size);
    for (int i = 0; i < f->piece.size; i++) {
        int32_t word;
        __builtin_memcpy(&word, f->parts[i], sizeof word);
        if (word == wanted)
            mask_add(f->call.out, i);
    }
}

void fold_waitvec(struct fold f)
{
    find_word(&f, 1);
}

void fold_vote(struct fold f)
{
    find_word(&f, f.piece.rank);
}

static int compare_with_mine(const struct fold *f, int member, size_t position)
{
    size_t at = position * type_bytes(f->call.type);
    return combine_compare(f->call.type, (const char *)f->parts[member] + at,
                           (const char *)f->parts[f->piece.rank] + at);
}

void fold_order(struct fold f)
{
    for (size_t position = 0; position < f.piece.count; position++) {
        int place = 0;
        for (int i = 0; i < f.piece.size; i++) {
            int order = compare_with_mine(&f, i, position);
            place += order < 0 || (order == 0 && i < f.piece.rank);
        }
        ((int *)f.call.out)[f.piece.first + position] = place;
    }
}

/* Each piece narrows the set. */
void fold_match(struct fold f)
{
    uint64_t *mask = f.call.out;
    if (f.piece.first == 0)
        mask_fill(mask, f.piece.size);
    for (int i = 0; i < f.piece.size; i++)
        for (size_t position = 0; position < f.piece.count && mask_has(mask, i); position++)
            if (compare_with_mine(&f, i, position) != 0)
                mask_remove(mask, i);
}
