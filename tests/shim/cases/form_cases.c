/* The v and w forms, operators of the program's own, and nonblocking and persistent calls. */
#include "any_call.h"

#include <pthread.h>
#include <stdlib.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the calls that make requests.
 */

static unsigned first_seed(void)
{
    const char *given = getenv("SEED");
    return given ? (unsigned)strtoul(given, NULL, 10) : 1;
}

static void each_form(MPI_Comm comm)
{
    unsigned seed = first_seed() * 1000;
    for (int round = 0; round < (quick() ? 1 : comm == MPI_COMM_WORLD ? 12 : 2); round++)
        for (enum collective collective = 0; collective < COLLECTIVES; collective++)
            for (enum form form = 0; form < FORMS; form++, seed++)
                any_call_run((struct any_call){collective, form, comm, (int)(seed % size_of(comm)),
                                               1 + round % 4 * 7, .seed = seed});
}

/* With a limit of 4096 bytes, all of these fit. */
void case_forms(void)
{
    on_each_communicator(each_form);
}

/* Some blocks fit the box and some do not, which only their two ends know. */
void case_long_blocks(void)
{
    unsigned seed = first_seed() * 1000;
    static const enum collective ragged[] = {ANY_GATHERV, ANY_SCATTERV, ANY_ALLTOALLV,
                                             ANY_ALLTOALLW};
    for (int round = 0; round < (quick() ? 1 : 6); round++)
        for (int i = 0; i < LENGTH(ragged); i++)
            for (enum form form = 0; form < PERSISTENT; form++, seed++)
                any_call_run((struct any_call){ragged[i], form, MPI_COMM_WORLD,
                                               (int)(seed % world_size), round % 2 ? 20000 : 600,
                                               .seed = seed});
}

enum { WAYS = 9, AT_ONCE = 40, REQUESTS = AT_ONCE + 2 };

static bool is_complete(MPI_Request request, int way)
{
    int flag = 0;
    MPI_Status status;
#if MPI_VERSION >= 5
    int index;
    if (way % 4 == 1)
        MPI_Request_get_status_all(1, &request, &flag, &status);
    if (way % 4 == 2)
        MPI_Request_get_status_any(1, &request, &index, &flag, &status);
    if (way % 4 == 3)
        MPI_Request_get_status_some(1, &request, &flag, &index, &status);
    if (way % 4) {
        REQUIRE(flag != MPI_UNDEFINED && (way % 4 == 1 || !flag || index == 0));
        return flag;
    }
#endif
    (void)way;
    MPI_Request_get_status(request, &flag, &status);
    return flag;
}

/* Gives how many requests this turn has completed, with their indices and statuses. */
static int complete_some(int way, int count, MPI_Request *requests, const bool *done, int *indices,
                         MPI_Status *statuses)
{
    int flag = 1, ended = 0;
    if (way < 2) {
        (way ? MPI_Waitsome : MPI_Testsome)(count, requests, &ended, indices, statuses);
        REQUIRE(ended != MPI_UNDEFINED);
        return ended;
    }
    if (way < 4) {
        if (way == 2)
            MPI_Waitany(count, requests, indices, statuses);
        else
            MPI_Testany(count, requests, indices, &flag, statuses);
        REQUIRE(flag == (indices[0] != MPI_UNDEFINED));
        return flag;
    }
    if (way == 4)
        MPI_Waitall(count, requests, statuses);
    if (way == 5)
        MPI_Testall(count, requests, &flag, statuses);
    for (int i = count - 1; i >= 0; i--) {
        if (done[i])
            continue;
        if (way == 6)
            MPI_Test(&requests[i], &flag, &statuses[i]);
        if (way == 7)
            flag = is_complete(requests[i], i);
        if (way == 8 || (way == 7 && flag))
            MPI_Wait(&requests[i], &statuses[i]);
        if (flag)
            indices[ended++] = i;
    }
    for (int i = 0; i < ended / 2; i++) {
        int index = indices[i];
        indices[i] = indices[ended - 1 - i];
        indices[ended - 1 - i] = index;
    }
    for (int i = 0; i < ended; i++)
        statuses[i] = statuses[indices[i]];
    return ended;
}

/* The last two requests are a message round the ring. */
static void complete_all(int way, struct any_call *calls, int count, MPI_Request *requests)
{
    bool done[REQUESTS] = {0};
    int before = (world_rank + world_size - 1) % world_size, got = -1, left = count + 2;
    MPI_Irecv(&got, 1, MPI_INT, before, 7, MPI_COMM_WORLD, &requests[count]);
    MPI_Issend(&world_rank, 1, MPI_INT, (world_rank + 1) % world_size, 7, MPI_COMM_WORLD,
               &requests[count + 1]);
    for (int i = 0; i < count; i++)
        left -= done[i] = calls[i].form == BLOCKING;
    while (left > 0) {
        int indices[REQUESTS];
        MPI_Status statuses[REQUESTS];
        int ended = complete_some(way, count + 2, requests, done, indices, statuses);
        for (int i = 0; i < ended; i++, left--) {
            int index = indices[i];
            bool stays = index < count && calls[index].form == PERSISTENT;
            REQUIRE(!done[index] && (requests[index] != MPI_REQUEST_NULL) == stays);
            done[index] = true;
            if (index < count)
                any_call_check(&calls[index]);
            REQUIRE(index != count || (statuses[i].MPI_SOURCE == before && got == before));
        }
        if (ended == 0)
            nap(1e-5);
    }
}

/* Many calls at once, on two communicators, with late ranks, and in every way to complete them. */
void case_outstanding(void)
{
    static const int lengths[] = {0, 1, 1, 2, 3, 9, 1500};
    unsigned seed = first_seed();
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comms[1]);
    for (int round = 0; round < (quick() ? 2 : 2 * WAYS); round++) {
        struct any_call calls[AT_ONCE] = {0};
        MPI_Request requests[REQUESTS];
        int count = 1 + rand_r(&seed) % (quick() ? 12 : AT_ONCE);
        for (int i = 0; i < count; i++) {
            struct any_call *call = &calls[i];
            *call = (struct any_call){.collective = rand_r(&seed) % COLLECTIVES};
            call->form = rand_r(&seed) % 4 ? NONBLOCKING : BLOCKING;
            call->comm = comms[rand_r(&seed) % 2];
            call->root = rand_r(&seed) % world_size;
            call->most = lengths[rand_r(&seed) % LENGTH(lengths)];
            call->seed = rand_r(&seed);
            if (rand_r(&seed) % (12 * world_size) == world_rank)
                nap(0.005);
            any_call_make(call, &requests[i]);
            if (call->form == BLOCKING)
                any_call_check(call);
        }
        complete_all((round + world_rank) % WAYS, calls, count, requests);
        for (int i = 0; i < count; i++)
            any_call_free(&calls[i]);
    }

    struct any_call last = {ANY_ALLTOALLV, NONBLOCKING, comms[1], 0, 3, .seed = seed};
    MPI_Request requests[3];
    any_call_make(&last, requests);
    MPI_Comm_free(&comms[1]);
    complete_all(0, &last, 1, requests);
    any_call_free(&last);
}

/* Ranks may start persistent requests in any order. */
void case_persistent_order(void)
{
    struct any_call calls[AT_ONCE] = {0};
    MPI_Request requests[REQUESTS];
    int count = quick() ? 4 : COLLECTIVES, index, flag;
    for (int i = 0; i < count; i++) {
        calls[i] = (struct any_call){
            (i + ANY_ALLTOALLV) % COLLECTIVES, PERSISTENT, MPI_COMM_WORLD, i % world_size, 2,
            .seed = first_seed() + i};
        any_call_make(&calls[i], &requests[i]);
    }
    MPI_Testany(1, requests, &index, &flag, MPI_STATUS_IGNORE);
    REQUIRE(flag && index == MPI_UNDEFINED);
    for (int way = 0; way < (quick() ? 2 : WAYS); way++) {
        for (int i = 0; i < count; i++)
            any_call_refill(&calls[i]);
        if (way % 3 == 2)
            MPI_Startall(count, requests);
        for (int i = 0; i < count && way % 3 != 2; i++)
            MPI_Start(&requests[world_rank % 2 ? count - 1 - i : i]);
        require_sum_of_ranks(MPI_COMM_WORLD);
        complete_all(way, calls, count, requests);
    }
    for (int i = 0; i < count; i++) {
        MPI_Request_free(&requests[i]);
        any_call_free(&calls[i]);
    }
}

/* More persistent requests than groups, and one with a block that only two ranks know to be long.
 */
void case_persistent_fallbacks(void)
{
    static int in[2000], out[2000];
    int counts[RANKS_MAX] = {0, LENGTH(out)}, at[RANKS_MAX] = {0}, sums[AT_ONCE];
    MPI_Request requests[AT_ONCE + 1];
    for (int i = 0; i < LENGTH(in); i++)
        in[i] = i;
    INIT(Gatherv)
    (in, counts[world_rank], MPI_INT, out, counts, at, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
     &requests[AT_ONCE]);
    for (int i = 0; i < AT_ONCE; i++)
        INIT(Allreduce)
    (&in[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    MPI_Startall(AT_ONCE + 1, requests);
    for (int i = 0; i <= AT_ONCE; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
        REQUIRE(i == AT_ONCE ? world_rank > 0 || out[1999] == 1999 : sums[i] == i * world_size);
    }
}

/* Rank 0 starts every call first, and then sits in MPI until rank 1 has seen them all through. */
void case_request_progress(void)
{
    struct any_call calls[COLLECTIVES] = {0};
    MPI_Request requests[COLLECTIVES];
    MPI_Status statuses[COLLECTIVES];
    if (world_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < COLLECTIVES; i++) {
        calls[i] =
            (struct any_call){i, NONBLOCKING, MPI_COMM_WORLD, i % 2, 7, .seed = first_seed() + i};
        any_call_make(&calls[i], &requests[i]);
    }
    for (int rank = world_size - 1; world_rank == 0 && rank > 0; rank--)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    if (world_rank == 0)
        MPI_Ssend(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    MPI_Waitall(COLLECTIVES, requests, statuses);
    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < COLLECTIVES; i++) {
        any_call_check(&calls[i]);
        any_call_free(&calls[i]);
    }
}

/* Each rank ends all of its calls before the next begins any. */
void case_forms_ahead(void)
{
    static const enum collective one_way[] = {ANY_BCAST,  ANY_SCATTER, ANY_SCATTERV,
                                              ANY_GATHER, ANY_GATHERV, ANY_REDUCE};
    int last = world_size - 1;
    for (int from_root = 0; from_root <= 1; from_root++) {
        if (world_rank > 0)
            MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < (quick() ? 6 : 24); i++)
            any_call_run((struct any_call){one_way[i % 3 + (from_root ? 0 : 3)], i / 3 % 2,
                                           MPI_COMM_WORLD, from_root ? 0 : last, i < 6 ? 2 : 12,
                                           .seed = first_seed() + i});
        if (world_rank < last)
            MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* Rank 1 gets rank 0's broadcast and scan, although later ranks have yet to start the calls before.
 */
void case_requests_of_late_ranks(void)
{
    enum { CALLS = COLLECTIVES + 1 };
    for (int round = 0; round < (quick() ? 1 : 4); round++) {
        struct any_call calls[CALLS] = {0};
        MPI_Request requests[CALLS + 2];
        unsigned seed = (first_seed() + round) * 100;
        if (world_rank > 1)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < CALLS; i++) {
            enum collective collective = i < COLLECTIVES ? i : round % 2 ? ANY_SCAN : ANY_BCAST;
            bool from_root =
                collective == ANY_BCAST || collective == ANY_SCATTER || collective == ANY_SCATTERV;
            bool blocks = i == ANY_GATHERV && round > 1; /* its root is late */
            calls[i] = (struct any_call){
                collective,     blocks ? BLOCKING : NONBLOCKING,
                MPI_COMM_WORLD, from_root ? 0 : blocks ? 2 : (i + round) % world_size,
                1 + 4 * round,  .seed = seed + i};
            any_call_make(&calls[i], &requests[i]);
        }
        MPI_Wait(&requests[CALLS - 1], MPI_STATUS_IGNORE);
        any_call_check(&calls[CALLS - 1]);
        for (int rank = 2; world_rank == 1 && rank < world_size; rank++)
            MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
        if (calls[ANY_GATHERV].form == BLOCKING)
            any_call_check(&calls[ANY_GATHERV]);
        complete_all(round, calls, CALLS - 1, requests);
        for (int i = 0; i < CALLS; i++)
            any_call_free(&calls[i]);
    }
}

/* Starting a call never waits, even with more parts than the queue has room for. */
void case_requests_past_room(void)
{
    enum { CALLS = 9000, NUMBERS = 1024 };
    int(*data)[NUMBERS] = calloc(CALLS, sizeof *data);
    MPI_Request *requests = calloc(CALLS, sizeof(MPI_Request));
    MPI_Status *statuses = calloc(CALLS, sizeof *statuses);
    if (world_rank == 1)
        MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD,
                     statuses);
    for (int i = 0; i < CALLS; i++) {
        data[i][NUMBERS - 1] = world_rank == 0 ? i : -1;
        MPI_Ibcast(data[i], NUMBERS, MPI_INT, 0, MPI_COMM_WORLD, &requests[i]);
    }
    if (world_rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Waitall(CALLS, requests, statuses);
    for (int i = 0; i < CALLS; i++)
        REQUIRE(data[i][NUMBERS - 1] == i);
    free(data);
    free(requests);
    free(statuses);
}

/* Runs of 10, 100, 10 and 10 broadcasts, and then of as many Gatherv. */
void case_streams(void)
{
    for (int run = 0; run < 8; run++) {
        for (int i = 0; i < (run % 4 == 1 ? 100 : 10); i++)
            if (run < 4)
                checked_call(BCAST, 1, i % world_size, i, MPI_COMM_WORLD);
            else
                any_call_run((struct any_call){ANY_GATHERV, BLOCKING, MPI_COMM_WORLD,
                                               i % world_size, 1, .seed = i});
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void *make_calls(void *comm)
{
    for (unsigned i = 0; i < 10 * COLLECTIVES; i++)
        any_call_run((struct any_call){i % COLLECTIVES, i % 3 > 0, *(MPI_Comm *)comm,
                                       (int)i % world_size, 1 + (int)i % 9, .seed = i});
    return NULL;
}

static void *await_request(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

/* Each thread has a communicator. The last waits for a call that was made before those on its own.
 */
void case_threaded_requests(void)
{
    enum { THREADS = 3 };
    pthread_t threads[THREADS + 1];
    MPI_Comm comms[THREADS];
    MPI_Request request;
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    struct any_call first = {ANY_ALLGATHERV, NONBLOCKING, comms[0], 0, 5, .seed = 1};
    nap(0.01 * world_rank);
    any_call_make(&first, &request);
    pthread_create(&threads[THREADS], NULL, await_request, &request);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, make_calls, &comms[i]);
    for (int i = 0; i <= THREADS; i++)
        pthread_join(threads[i], NULL);
    any_call_check(&first);
    any_call_free(&first);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

/* Rank 1 sends `sent` numbers to rank 0, which has room for `room`. */
static int gather_unevenly(int sent, int room, MPI_Comm comm)
{
    static int in[4000], out[4000];
    int counts[] = {0, room}, at[] = {0, 0};
    in[0] = 5 * world_rank;
    out[0] = 0;
    int error = MPI_Gatherv(in, world_rank ? sent : 0, MPI_INT, out, counts, at, MPI_INT, 0, comm);
    REQUIRE(error || world_rank || out[0] == 5);
    return class_of(error);
}

/* For two ranks. */
void case_request_errors(void)
{
    MPI_Comm comm;
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int in[3] = {0}, out[3];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);

    int truncated = world_rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
    REQUIRE(gather_unevenly(1, 2, comm) == MPI_SUCCESS);
    REQUIRE(gather_unevenly(1, 4000, comm) == MPI_SUCCESS);
    REQUIRE(gather_unevenly(2, 1, comm) == truncated);
    REQUIRE(gather_unevenly(4000, 1, comm) == truncated);

    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
    MPI_Iallreduce(in, out, 2 + world_rank, MPI_INT, MPI_SUM, comm, &requests[1]);
    if (world_rank == 0) {
        REQUIRE(class_of(MPI_Cancel(&requests[1])) == MPI_ERR_REQUEST);
        REQUIRE(class_of(MPI_Request_free(&requests[1])) == MPI_ERR_REQUEST);
        REQUIRE(class_of(MPI_Start(&requests[1])) == MPI_ERR_REQUEST);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
    }
    REQUIRE(class_of(MPI_Waitall(2, requests, statuses)) == MPI_ERR_IN_STATUS);
    REQUIRE(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE);

    REQUIRE(class_of(MPI_Iallreduce(in, out, 1, MPI_INT, MPI_OP_NULL, comm, requests)) ==
            MPI_ERR_OP);
    REQUIRE(class_of(MPI_Ibcast(in, 1, MPI_INT, 2, comm, requests)) == MPI_ERR_ROOT);
    REQUIRE(class_of(MPI_Allgatherv(in, -1, MPI_INT, out, in, in, MPI_INT, comm)) == MPI_ERR_COUNT);
    require_sum_of_ranks(comm);
    MPI_Comm_free(&comm);
}

/* Collectives that stay with MPI, and one whose time is all in its wait. */
void case_counted_calls(void)
{
    MPI_Comm ring, alone, between;
    MPI_Request request;
    int sides[2], sum;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, &(int){1}, 0, &ring);
    MPI_Neighbor_allgather(&world_rank, 1, MPI_INT, sides, 1, MPI_INT, ring);
    MPI_Ineighbor_alltoall((int[2]){0}, 1, MPI_INT, sides, 1, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, !world_rank, 0, &between);
    for (int i = 0; i < 2; i++) {
        if (world_rank == 1) {
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            nap(0.1);
        }
        if (i == 0)
            MPI_Iallreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, between, &request);
        else
            MPI_Iallgather(&world_rank, 1, MPI_INT, sides, 1, MPI_INT, ring, &request);
        if (world_rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    REQUIRE(sum == !world_rank && sides[1] == 1);
    MPI_Comm_free(&between);
    MPI_Comm_free(&alone);
    MPI_Comm_free(&ring);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
