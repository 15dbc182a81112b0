/* Communicators that come and go, threads, and the calls that the box must leave to MPI. */
#include "shim_cases.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { MANY = 40, THREADS = 3 };

void case_reused_handles(void)
{
    MPI_Comm previous = MPI_COMM_NULL;
    int reused = 0;
    for (int round = 0; round < MANY; round++) {
        MPI_Comm comm;
        int first = world_rank;
        MPI_Comm_split(MPI_COMM_WORLD, 0, round % 2 ? -world_rank : world_rank, &comm);
        MPI_Bcast(&first, 1, MPI_INT, 0, comm);
        REQUIRE(first == (round % 2 ? world_size - 1 : 0));
        reused += comm == previous;
        previous = comm;
        MPI_Comm_free(&comm);
    }
    REQUIRE(reused > 0);
}

/* The last of them find no group, until one is freed. Most are never freed. */
void case_many_communicators(void)
{
    MPI_Comm comms[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        require_sum_of_ranks(comms[i]);
    }
    MPI_Comm_free(&comms[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Barrier(comms[0]); /* a broadcast would not wait for a group */
    int root = world_rank;
    MPI_Bcast(&root, 1, MPI_INT, 1, comms[0]);
    REQUIRE(root == 1);
}

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int number;
};

static void *work(void *context)
{
    const struct worker *worker = context;
    for (int round = 0; round < 30; round++) {
        MPI_Request request;
        int sum = worker->number * 100 + round;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, worker->comm);
        REQUIRE(sum == world_size * (worker->number * 100 + round));
        MPI_Ibarrier(worker->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

/*
 * Rank 1 serves the communicators one by one, backwards, while the others' threads wait in all of
 * them at once. Then all race. Each group is made at its first use.
 */
void case_threads(void)
{
    for (int racing = 0; racing < 2; racing++) {
        struct worker workers[THREADS];
        for (int i = 0; i < THREADS; i++) {
            workers[i].number = i;
            workers[i].comm = unannounced_duplicate();
        }
        bool serial = world_rank == 1 && !racing;
        for (int i = 0; i < THREADS; i++) {
            struct worker *worker = &workers[world_rank == 1 ? THREADS - 1 - i : i];
            if (serial)
                work(worker);
            else
                REQUIRE(pthread_create(&worker->thread, NULL, work, worker) == 0);
        }
        for (int i = 0; i < THREADS && !serial; i++)
            pthread_join(workers[i].thread, NULL);
    }
}

static int scan_at_the_end(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    int ranks = 1;
    MPI_Scan(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(ranks == world_rank + 1);
    return MPI_SUCCESS;
}

void case_finalize_callback(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, scan_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static int sum_at_deletion(MPI_Comm comm, int key, void *calls, void *context)
{
    (void)key, (void)context;
    require_sum_of_ranks(comm);
    ++*(int *)calls;
    return MPI_SUCCESS;
}

/*
 * An attribute's callback makes a collective call on the communicator that is being freed, which
 * may or may not have had one before. Its handle then comes back with the ranks reversed.
 */
void case_delete_callback(void)
{
    int key, calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_at_deletion, &key, NULL);
    for (int used = 0; used < 2; used++) {
        MPI_Comm comm = unannounced_duplicate();
        MPI_Comm_set_attr(comm, key, &calls);
        if (used)
            require_sum_of_ranks(comm);
        MPI_Comm_free(&comm);

        int first = world_rank;
        MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
        MPI_Bcast(&first, 1, MPI_INT, 0, comm);
        REQUIRE(first == world_size - 1);
        MPI_Comm_free(&comm);
    }
    REQUIRE(calls == 2);
    MPI_Comm_free_keyval(&key);
}

static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    memcpy(inout, in, (size_t)*count * sizeof(int));
}

static void across_halves(void)
{
    MPI_Comm half, bridge;
    int lower = world_rank == 0, others = 0, one = 1;
    MPI_Comm_split(MPI_COMM_WORLD, lower, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, lower, 0, &bridge);
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, bridge);
    REQUIRE(others == (lower ? world_size - 1 : 1));
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}

void case_fallbacks(void)
{
    enum { INTS = 1 << 18 };
    /* One rank's count is 1, but it is the size that counts. */
    MPI_Datatype whole;
    int *ints = calloc(INTS, sizeof *ints);
    MPI_Type_contiguous(INTS, MPI_INT, &whole);
    MPI_Type_commit(&whole);
    ints[INTS - 1] = world_rank + 5;
    MPI_Bcast(ints, world_rank ? INTS : 1, world_rank ? MPI_INT : whole, 0, MPI_COMM_WORLD);
    REQUIRE(ints[INTS - 1] == 5);
    MPI_Type_free(&whole);
    free(ints);

    MPI_Op op;
    int first = world_rank + 9;
    MPI_Op_create(keep_left, 0, &op);
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, op, MPI_COMM_WORLD);
    REQUIRE(first == 9);
    MPI_Op_free(&op);

    MPI_Datatype nothing;
    MPI_Type_contiguous(0, MPI_INT, &nothing);
    MPI_Type_commit(&nothing);
    MPI_Bcast(&first, 1 + world_rank, nothing, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &first, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(first == 9);
    MPI_Type_free(&nothing);

    across_halves();
    MPI_Barrier(MPI_COMM_SELF);
}

/* The child runs this case too. Its world, and so its job in the box, is another. */
void case_spawn(void)
{
    MPI_Comm bridge, merged;
    MPI_Comm_get_parent(&bridge);
    if (bridge == MPI_COMM_NULL)
        MPI_Comm_spawn(program_invocation_name, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &bridge, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(bridge, 0, &merged);
    require_sum_of_ranks(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&bridge);
}

/* These two are erroneous: the lengths take some ranks to the box, and leave the others to MPI. */
void case_straddled_bcast(void)
{
    static char data[1 << 20];
    MPI_Bcast(data, world_rank == 1 ? 8 : sizeof data, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void case_straddled_allreduce(void)
{
    MPI_Comm comm;
    int value = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &value, world_rank != 1, MPI_INT, MPI_SUM, comm);
    MPI_Barrier(comm);
}

/* Valid, and like those: one rank is late, while the others go on to a call that is too long. */
void case_late_before_fallback(void)
{
    int data[2] = {0};
    for (int round = 0; round < 20; round++) {
        if (world_rank == round % 3)
            nanosleep(&(struct timespec){.tv_nsec = 4000000}, NULL);
        MPI_Bcast(data, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Bcast(data, 2, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Bcast(data, 0, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

/* Rank 1 ends without the barrier that the others wait in. */
void case_early_exit(void)
{
    if (world_rank != 1)
        MPI_Barrier(MPI_COMM_WORLD);
}
