/* What Put, Get and the accumulates do to a window in the box. */
#include "mpi_model.h"
#include "windows.h"

#include <stdalign.h>
#include <stddef.h>

/* Each way of taking a ticket works on the same word, so all must have the same authority. */
static int64_t take_ticket(MPI_Win win, int way)
{
    int64_t one = 1, old, seen;
    MPI_Request request;
    if (way == 0) {
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, win);
    } else if (way < 3) {
        EITHER_FORM(way == 2, MPI_Get_accumulate, &one, 1, MPI_INT64_T, &old, 1, MPI_INT64_T, 0, 0,
                    1, MPI_INT64_T, MPI_SUM, win);
    } else if (way < 5) {
        EITHER_FORM(way == 4, MPI_Rget_accumulate, &one, 1, MPI_INT64_T, &old, 1, MPI_INT64_T, 0, 0,
                    1, MPI_INT64_T, MPI_SUM, win, &request);
        MPI_Waitany(1, &request, &way, MPI_STATUS_IGNORE);
    } else {
        MPI_Fetch_and_op(NULL, &seen, MPI_INT64_T, 0, 0, MPI_NO_OP, win);
        MPI_Win_flush(0, win);
        do {
            old = seen;
            MPI_Compare_and_swap(&(int64_t){old + 1}, &old, &seen, MPI_INT64_T, 0, 0, win);
            MPI_Win_flush(0, win);
        } while (seen != old);
    }
    MPI_Win_flush(0, win);
    return old;
}

/* Besides the tickets, all add to elements that share a cell, lie across two, or are no integer. */
void case_window_counter(void)
{
    struct __attribute__((packed)) counters {
        int64_t tickets;
        short left, right;
        char pad;
        int across;
        char more[7];
        double real;
    } memory = {.tickets = 500, .right = -1};
    int rounds = quick() ? 6 : 3000, total = rounds * world_size;
    int64_t sum = 0;
    MPI_Win win = box_window(&memory, sizeof memory, 1);
    MPI_Win_lock_all(0, win);
    for (int round = 0; round < rounds; round++) {
        sum += take_ticket(win, (round + world_rank) % 6) - 500;
#define ADD(field, T, type, value)                                                                 \
    MPI_Accumulate(&(T){value}, 1, type, 0, offsetof(struct counters, field), 1, type, MPI_SUM, win)
        ADD(left, short, MPI_SHORT, -1);
        ADD(right, short, MPI_SHORT, 1);
        ADD(across, int, MPI_INT, -3);
        ADD(real, double, MPI_DOUBLE, 0.5);
    }
    MPI_Win_unlock_all(win);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(sum == (int64_t)total * (total - 1) / 2);
    MPI_Win_free(&win);
    if (world_rank == 0)
        REQUIRE(memory.tickets == 500 + total && memory.left == -total && memory.pad == 0 &&
                memory.right == total - 1 && memory.across == -3 * total &&
                memory.real == total / 2.0);
}

static void try_operator(MPI_Win win, const struct model *model, MPI_Op op, int at, unsigned seed)
{
    alignas(max_align_t) char wanted[ELEMENT_MAX] = {0}, operand[ELEMENT_MAX] = {0},
                              old[ELEMENT_MAX] = {0};
    int next = (world_rank + 1) % world_size;
    MPI_Datatype type = model->type;
    model->make(wanted, seed);
    MPI_Accumulate(wanted, 1, type, next, at, 1, type, MPI_REPLACE, win);
    for (unsigned step = 1; step <= 3; step++) {
        model->make(operand, seed + step);
        if (step == 1)
            MPI_Fetch_and_op(operand, old, type, next, at, op, win);
        else
            MPI_Get_accumulate(step == 2 ? operand : NULL, 1, type, old, 1, type, next, at, 1, type,
                               step == 2 ? op : MPI_NO_OP, win);
        MPI_Win_flush(next, win);
        REQUIRE(model->equal(old, wanted));
        model->fold(op, wanted, operand);
    }
}

/* A negative sum leaves a carry beside an int, which a later comparison must not see. */
static void swap_after_carry(MPI_Win win)
{
    int old;
    MPI_Fetch_and_op(&(int){5}, &old, MPI_INT, world_rank, 0, MPI_REPLACE, win);
    MPI_Fetch_and_op(&(int){-1}, &old, MPI_INT, world_rank, 0, MPI_SUM, win);
    for (int expected = 3; expected <= 5; expected++) {
        MPI_Compare_and_swap(&(int){9}, &expected, &old, MPI_INT, world_rank, 0, win);
        MPI_Win_flush(world_rank, win);
        REQUIRE(old == (expected <= 4 ? 4 : 9));
    }
}

void case_window_operators(void)
{
    unsigned seed = 0;
    for (int unit = 1; unit <= 4; unit += 3) {
        int64_t memory[8] = {0};
        MPI_Win win = box_window(memory, sizeof memory, unit);
        MPI_Win_lock_all(0, win);
        swap_after_carry(win);
        MPI_Barrier(MPI_COMM_WORLD);
        for (const struct model *model = models; model < models + model_count; model++)
            for (const MPI_Op *op = model->ops; *op != MPI_OP_NULL; op++)
                for (int at = 0; at < 8; at++, seed += 4)
                    if (!quick() || seed % 397 == 0)
                        try_operator(win, model, *op, at, seed);
        MPI_Win_unlock_all(win);
        MPI_Win_free(&win);
    }
}

void case_window_datatypes(void)
{
    enum { INTS = 80 }; /* more than 256 bytes */
    int memory[INTS] = {0}, next = (world_rank + 1) % world_size, got[6] = {-1, -1, -1, -1, -1, -1};
    MPI_Datatype backwards, spaced;
    MPI_Type_indexed(3, (int[]){1, 1, 1}, (int[]){70, 4, 0}, MPI_INT, &backwards);
    MPI_Type_vector(3, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&backwards);
    MPI_Type_commit(&spaced);
    MPI_Win win = box_window(memory, sizeof memory, sizeof(int));

    for (int large = 0; large < 2; large++) {
        MPI_Request requests[3];
        MPI_Status statuses[3];
        int in[] = {1 + large, 0, 20, 0, 300}, dense[3], first;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
        EITHER_FORM(large, MPI_Put, in, 1, spaced, next, 2, 1, backwards, win);
        MPI_Win_flush(next, win);
        EITHER_FORM(large, MPI_Accumulate, in, 1, spaced, next, 2, 1, backwards, MPI_SUM, win);
        MPI_Win_flush(next, win);
        EITHER_FORM(large, MPI_Get, got, 1, spaced, next, 2, 1, backwards, win);
        EITHER_FORM(large, MPI_Rget, dense, 3, MPI_INT, next, 2, 1, backwards, win, &requests[0]);
        EITHER_FORM(large, MPI_Rput, in, 1, MPI_INT, next, 0, 1, MPI_INT, win, &requests[1]);
        EITHER_FORM(large, MPI_Raccumulate, in, 1, MPI_INT, next, 1, 1, MPI_INT, MPI_SUM, win,
                    &requests[2]);
        MPI_Waitall(3, requests, statuses);
        MPI_Win_unlock(next, win);
        first = 2 + 2 * large;
        REQUIRE(memcmp(got, (int[]){first, -1, 40, -1, 600, -1}, sizeof got) == 0);
        REQUIRE(memcmp(dense, (int[]){first, 40, 600}, sizeof dense) == 0);
    }
    MPI_Win_free(&win);
    const int wanted[INTS] = {[0] = 2, [1] = 3, [2] = 600, [6] = 40, [72] = 4};
    REQUIRE(memcmp(memory, wanted, sizeof wanted) == 0);
    MPI_Type_free(&backwards);
    MPI_Type_free(&spaced);
}
