/* Which windows go to the box, their two copies, and their epochs. */
#include "windows.h"

static MPI_Info asking(const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "papers_atomics", value);
    return info;
}

static bool in_box(MPI_Win win)
{
    MPI_Info info;
    char value[8];
    int *model, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "papers_atomics", sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    bool listed = found && strcmp(value, "true") == 0;
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found);
    return listed && found && *model == MPI_WIN_SEPARATE;
}

static MPI_Win window_asking(const char *value, void *base, int bytes, int unit)
{
    MPI_Win win;
    MPI_Info info = asking(value);
    EITHER_FORM(unit == 4, MPI_Win_create, base, bytes, unit, info, MPI_COMM_WORLD, &win);
    MPI_Info_free(&info);
    return win;
}

MPI_Win box_window(void *base, int bytes, int unit)
{
    MPI_Win win = window_asking("true", base, bytes, unit);
    REQUIRE(in_box(win));
    return win;
}

static void require_plain(MPI_Win win)
{
    REQUIRE(!in_box(win));
    MPI_Win_free(&win);
}

void case_window_refusals(void)
{
    static int64_t memory[1024];
    require_plain(window_asking(world_rank == 1 ? "false" : "true", memory, 8, 8));
    require_plain(window_asking("true", memory, world_rank == 1 ? sizeof memory : 8, 8));

    MPI_Win win;
    void *base;
    MPI_Info info = asking("true");
    MPI_Win_allocate_shared(8, 8, info, MPI_COMM_WORLD, &base, &win);
    require_plain(win);
    MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
    require_plain(win);
    MPI_Info_free(&info);

    /* Cells or groups run out, and come back. */
    MPI_Win wins[40];
    int count = 0;
    do
        wins[count] = window_asking("true", memory, 4096, 4);
    while (in_box(wins[count++]) && count < LENGTH(wins));
    REQUIRE(count < LENGTH(wins));
    while (count > 0)
        MPI_Win_free(&wins[--count]);
    win = box_window(memory, 8, 8);
    MPI_Win_free(&win);
}

/* The owner stores into one half of a cell while the others add to its other half. */
void case_window_copies(void)
{
    int memory[2] = {1000, 7}, one = 1, seen = 0;
    MPI_Win win = box_window(memory, world_rank == 0 ? sizeof memory : 0, 1);
    MPI_Win_lock_all(0, win);
    MPI_Get(&seen, 1, MPI_INT, 0, sizeof(int), 1, MPI_INT, win);
    MPI_Win_flush(0, win);
    REQUIRE(seen == 7);
    MPI_Barrier(MPI_COMM_WORLD);

    int rounds = quick() ? 2 : 50;
    for (int round = 0; round < rounds; round++) {
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_flush_all(win);
        memory[1] = round + 100;
        if (round % 2)
            MPI_Win_sync(win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_fence(0, win);
    int total = 1000 + rounds * world_size;
    REQUIRE(world_rank != 0 || memory[0] == total);
    MPI_Get(&seen, 1, MPI_INT, 0, sizeof(int), 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    REQUIRE(seen == rounds + 99);

    memory[0] = 5;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_unlock(0, win);
    MPI_Win_free(&win);
    REQUIRE(world_rank != 0 || memory[0] == 5 + world_size);
}

/* Two words go up together, by plain gets and puts, or on the owner by loads and stores. */
void case_window_locks(void)
{
    int64_t memory[2] = {0}, seen[2];
    int rounds = quick() ? 2 : 30;
    MPI_Win win = box_window(memory, sizeof memory, 8);
    for (int round = 0; round < rounds; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        for (int i = 0; i < 2; i++) {
            if (world_rank == 0) {
                memory[i]++;
                continue;
            }
            MPI_Get(&seen[i], 1, MPI_INT64_T, 0, i, 1, MPI_INT64_T, win);
            MPI_Win_flush(0, win);
            nap(1e-5);
            seen[i]++;
            MPI_Put(&seen[i], 1, MPI_INT64_T, 0, i, 1, MPI_INT64_T, win);
        }
        MPI_Win_unlock(0, win);

        MPI_Win_lock_all(0, win);
        MPI_Get(seen, 2, MPI_INT64_T, 0, 0, 2, MPI_INT64_T, win);
        MPI_Win_unlock_all(win);
        REQUIRE(seen[0] == seen[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Barrier(MPI_COMM_WORLD); /* all hold the shared lock at once */
    REQUIRE(world_rank != 0 || memory[0] == (int64_t)rounds * world_size);
    MPI_Win_unlock(0, win);
    MPI_Win_free(&win);
}

static MPI_Group only(int rank)
{
    MPI_Group everyone, one;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Group_incl(everyone, 1, (int[]){rank % world_size}, &one);
    MPI_Group_free(&everyone);
    return one;
}

/* Each rank adds to the next one's word, which that rank stores late, just before it posts. */
void case_window_pscw(void)
{
    int memory = 0, next = (world_rank + 1) % world_size;
    MPI_Win win = box_window(&memory, sizeof memory, 4);
    MPI_Group origin = only(world_rank + world_size - 1), target = only(next);
    for (int round = 1; round <= (quick() ? 2 : 6); round++) {
        if (round % world_size == world_rank)
            nap(0.005);
        memory = 100 * round;
        MPI_Win_post(origin, 0, win);
        MPI_Win_start(target, 0, win);
        MPI_Accumulate(&next, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_complete(win);
        for (int done = 0; round % 2 && !done; nap(1e-4))
            MPI_Win_test(win, &done);
        if (round % 2 == 0)
            MPI_Win_wait(win);
        REQUIRE(memory == 100 * round + world_rank);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    MPI_Win_free(&win);
}

/* A counter as programs written for the unified model keep it: reset by a store between barriers.
 */
void case_window_unchanged(void)
{
    long *counter, one = 1, ticket;
    MPI_Win win;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, &counter,
                     &win);
    MPI_Win_lock_all(0, win);
    for (int round = 0; round < 3; round++) {
        *counter = 0;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, win);
        MPI_Win_flush(0, win);
        REQUIRE(ticket < world_size);
        MPI_Barrier(MPI_COMM_WORLD);
        REQUIRE(world_rank != 0 || *counter == world_size);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

#define FAILS(class, call) REQUIRE(class_of(call) == (class))

void case_window_errors(void)
{
    int memory[2] = {3, 4}, data[3] = {1, 1, 1}, old;
    MPI_Win win = box_window(memory, sizeof memory, 4);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    FAILS(MPI_ERR_RMA_SYNC, MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_unlock(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_flush(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
    FAILS(MPI_ERR_LOCKTYPE, MPI_Win_lock(-5, 0, 0, win));
    FAILS(MPI_ERR_GROUP, MPI_Win_post(MPI_GROUP_NULL, 0, win));

    MPI_Win_lock_all(0, win);
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
    FAILS(MPI_ERR_RANK, MPI_Put(data, 1, MPI_INT, world_size, 0, 1, MPI_INT, win));
    FAILS(MPI_ERR_RMA_RANGE, MPI_Put(data, 3, MPI_INT, 0, 0, 3, MPI_INT, win));
    FAILS(MPI_ERR_RMA_RANGE, MPI_Fetch_and_op(data, &old, MPI_INT, 0, 2, MPI_SUM, win));
    FAILS(MPI_ERR_RMA_RANGE, MPI_Get(data, 1, MPI_INT, 0, INTPTR_MAX, 1, MPI_INT, win));
    FAILS(MPI_ERR_DISP, MPI_Get(data, 1, MPI_INT, 0, -1, 1, MPI_INT, win));
    FAILS(MPI_ERR_COUNT, MPI_Get(data, -1, MPI_INT, 0, 0, 1, MPI_INT, win));
    FAILS(MPI_ERR_TYPE, MPI_Get(data, 1, MPI_INT, 0, 0, 1, MPI_DATATYPE_NULL, win));
    FAILS(MPI_ERR_TRUNCATE, MPI_Get(data, 1, MPI_INT, 0, 0, 2, MPI_INT, win));
    FAILS(MPI_ERR_OP, MPI_Accumulate(data, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BOR, win));
    FAILS(MPI_ERR_OP, MPI_Accumulate(data, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win));
    FAILS(MPI_ERR_ARG, MPI_Compare_and_swap(data, NULL, &old, MPI_INT, 0, 0, win));
    FAILS(MPI_SUCCESS, MPI_Put(data, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win));
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    REQUIRE(memory[0] == 3 && memory[1] == 4);
}
