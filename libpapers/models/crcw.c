/* Concurrent writes. One gather shows every member all the writes, and each settles them alike. */
#include "members.h"

#include "libpapers/internal.h"

#include <stdlib.h>
#include <string.h>

#define NO_INDEX UINT32_MAX
enum { RULE_COMBINE = PAPERS_CRCW_PRIORITY + 1, VALUE_MAX = 8 };

struct write {
    struct {
        uint32_t count;
        uint8_t type, rule;
        uint16_t op;
    } step; /* the same on all members */
    uint32_t index;
    unsigned char value[VALUE_MAX];
};

static size_t size_of(papers_type_t type)
{
    return type == PAPERS_F32 ? 4 : type == PAPERS_F64 ? 8 : (size_t)1 << type / 2;
}

/* The lowest rank that writes where `rank` does. */
static int first_writer(const struct write *writes, int rank)
{
    int first = 0;
    while (writes[first].index != writes[rank].index)
        first++;
    return first;
}

static bool leads(const struct write *writes, int rank)
{
    return writes[rank].index != NO_INDEX && first_writer(writes, rank) == rank;
}

static int check_writes(papers_t *group, const struct write *writes, int size)
{
    for (int rank = 1; rank < size; rank++) {
        const struct write *write = &writes[rank];
        bool same_step = memcmp(&write->step, &writes[0].step, sizeof write->step) == 0;
        if (same_step && (write->step.rule != PAPERS_CRCW_COMMON || write->index == NO_INDEX))
            continue;
        int other = same_step ? first_writer(writes, rank) : 0;
        if (!same_step)
            fault_record(PAPERS_EMISMATCH, "a concurrent write's count, type or rule differs");
        else if (memcmp(write->value, writes[other].value, VALUE_MAX) != 0)
            fault_record(PAPERS_EMISMATCH, "a common write's value for element %u differs",
                         (unsigned)write->index);
        else
            continue;
        fault_blame(papers_job_rank(group, other));
        fault_blame(papers_job_rank(group, rank));
        return fault_name_ranks(" between ");
    }
    return 0;
}

/* Stores a value that leaves a reduction unchanged, if `written` is among its operands. */
static void store_neutral(void *to, const void *written, papers_type_t type, papers_op_t op)
{
    size_t size = size_of(type);
    bool product = op == PAPERS_PROD;
    if (op != PAPERS_SUM && !product && op != PAPERS_XOR && op != PAPERS_LXOR)
        memcpy(to, written, size);
    else if (type == PAPERS_F32)
        memcpy(to, &(float){product ? 1.0F : -0.0F}, size);
    else if (type == PAPERS_F64)
        memcpy(to, &(double){product ? 1.0 : -0.0}, size);
    else /* Little-endian, as every host of a box is. */
        memcpy(to, &(uint64_t){product}, size);
}

/* Collective. One reduction, with a column for each element written, replaces the first values. */
static int combine(papers_t *group, struct write *writes, int size, unsigned char *columns)
{
    const struct write *mine = &writes[papers_rank(group)];
    papers_type_t type = mine->step.type;
    size_t bytes = size_of(type), count = 0;
    for (int rank = 0; rank < size; rank++) {
        if (!leads(writes, rank))
            continue;
        unsigned char *column = columns + bytes * count++;
        if (writes[rank].index == mine->index)
            memcpy(column, mine->value, bytes);
        else
            store_neutral(column, writes[rank].value, type, mine->step.op);
    }
    int error = BLOCKING(group, papers_reduce(group, columns, columns, count, type, mine->step.op));
    for (int rank = size - 1; rank >= 0 && !error; rank--)
        if (leads(writes, rank))
            memcpy(writes[rank].value, columns + bytes * --count, bytes);
    return error;
}

static int write_step(papers_t *group, void *memory, size_t count, papers_type_t type, size_t index,
                      const void *value, int rule, papers_op_t op)
{
    if (!group || (!memory && count))
        return fault_set(PAPERS_EINVAL, "the group or the memory is a null pointer");
    if ((unsigned)type > PAPERS_F64)
        return fault_set(PAPERS_EINVAL, "%d is not a type", (int)type);
    if (count >> 16 >> 16)
        return fault_set(PAPERS_ELIMIT, "%zu elements are too many for a concurrent write", count);
    if (value && index >= count)
        return fault_set(PAPERS_EINVAL, "there is no element %zu among %zu", index, count);

    struct write mine = {.step = {(uint32_t)count, (uint8_t)type, (uint8_t)rule, (uint16_t)op},
                         .index = value ? (uint32_t)index : NO_INDEX};
    if (value)
        memcpy(mine.value, value, size_of(type));
    int size = papers_size(group);
    struct write *writes = malloc((size_t)size * (sizeof *writes + VALUE_MAX));
    if (!writes)
        return fault_no_memory();

    int error = BLOCKING(group, papers_gather(group, &mine, writes, sizeof mine, PAPERS_BYTE));
    if (!error)
        error = check_writes(group, writes, size);
    if (!error && rule == RULE_COMBINE)
        error = combine(group, writes, size, (unsigned char *)(writes + size));
    /* The lowest rank goes last, and so wins: that suits every rule. */
    for (int rank = size - 1; rank >= 0 && !error; rank--)
        if (writes[rank].index < count)
            memcpy((char *)memory + writes[rank].index * size_of(type), writes[rank].value,
                   size_of(type));
    free(writes);
    return error;
}

int papers_crcw_write(papers_t *group, void *memory, size_t count, papers_type_t type, size_t index,
                      const void *value, papers_crcw_t rule)
{
    if ((unsigned)rule > PAPERS_CRCW_PRIORITY)
        return fault_set(PAPERS_EINVAL, "%d is not a rule for concurrent writes", (int)rule);
    return write_step(group, memory, count, type, index, value, (int)rule, PAPERS_SUM);
}

int papers_crcw_combine(papers_t *group, void *memory, size_t count, papers_type_t type,
                        size_t index, const void *value, papers_op_t op)
{
    bool floating = type == PAPERS_F32 || type == PAPERS_F64;
    if ((unsigned)op > (floating ? PAPERS_MAX : PAPERS_LXOR))
        return fault_set(PAPERS_EINVAL, "operator %d cannot combine writes of this type", (int)op);
    return write_step(group, memory, count, type, index, value, RULE_COMBINE, op);
}
