/* Correct programs whose ranks see different sides of a limit, or of a fast path. */
#include "shim_cases.h"

#include <pthread.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the calls that make requests.
 */

enum { LIMIT = 256, BLOCK_MAX = 5000, UNTOUCHED = 0xEE };
enum ragged { GATHERV, SCATTERV, ALLTOALLV, ALLTOALLW, RAGGED_CALLS };

struct trial {
    enum ragged call;
    bool waits;
    int root;
    int odd_bytes, bytes; /* between the last rank and the first, and in every other block */
    MPI_Datatype type;    /* this rank's name for a byte */
};

static int length_of(const struct trial *trial, int from, int to)
{
    if ((trial->call == GATHERV && to != trial->root) ||
        (trial->call == SCATTERV && from != trial->root))
        return 0;
    int last = world_size - 1;
    bool odd = (from == last && to == 0) || (trial->call < ALLTOALLV && from == 0 && to == last);
    return odd ? trial->odd_bytes : trial->bytes;
}

static unsigned char byte_of(int serial, int from, int to, int i)
{
    return (unsigned char)((serial + 31 * from + 7 * to + i) % UNTOUCHED);
}

#define CALL(waits, blocking, nonblocking, ...)                                                    \
    ((waits) ? blocking(__VA_ARGS__, MPI_COMM_WORLD)                                               \
             : nonblocking(__VA_ARGS__, MPI_COMM_WORLD, &request))

static void run_trial(const struct trial *trial, int serial)
{
    static unsigned char in[RANKS_MAX][BLOCK_MAX + 1], out[RANKS_MAX][BLOCK_MAX + 1];
    int sent[RANKS_MAX] = {0}, got[RANKS_MAX] = {0}, at[RANKS_MAX], root = trial->root;
    MPI_Datatype types[RANKS_MAX], type = trial->type;
    MPI_Request request = MPI_REQUEST_NULL;
    for (int peer = 0; peer < world_size; peer++) {
        sent[peer] = length_of(trial, world_rank, peer);
        got[peer] = length_of(trial, peer, world_rank);
        at[peer] = peer * (int)sizeof *in;
        types[peer] = type;
        for (int i = 0; i < sent[peer]; i++)
            in[peer][i] = byte_of(serial, world_rank, peer, i);
        memset(out[peer], UNTOUCHED, got[peer] + 1);
    }
    if (trial->call == GATHERV)
        CALL(trial->waits, MPI_Gatherv, MPI_Igatherv, in[root], sent[root], type, out, got, at,
             type, root);
    else if (trial->call == SCATTERV)
        CALL(trial->waits, MPI_Scatterv, MPI_Iscatterv, in, sent, at, type, out[root], got[root],
             type, root);
    else if (trial->call == ALLTOALLV)
        CALL(trial->waits, MPI_Alltoallv, MPI_Ialltoallv, in, sent, at, type, out, got, at, type);
    else
        CALL(trial->waits, MPI_Alltoallw, MPI_Ialltoallw, in, sent, at, types, out, got, at, types);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < world_size; peer++)
        for (int i = 0; i <= got[peer]; i++)
            REQUIRE(out[peer][i] ==
                    (i < got[peer] ? byte_of(serial, peer, world_rank, i) : UNTOUCHED));
}

/* With a limit of 256 bytes: every pair of lengths around the first round's room and the limit. */
void case_ragged_edges(void)
{
    const int lengths[] = {0, 8, 20, 21, LIMIT / world_size, LIMIT / world_size + 1, BLOCK_MAX};
    MPI_Datatype derived;
    MPI_Type_contiguous(1, MPI_BYTE, &derived);
    MPI_Type_commit(&derived);
    int serial = 0;
    for (int pair = 0; pair < LENGTH(lengths) * LENGTH(lengths); pair++) {
        for (int form = 0; form < 2 * RAGGED_CALLS; form++, serial++) {
            bool derives = serial % 3 == 0 && world_rank == serial / 3 % world_size;
            run_trial(&(struct trial){form / 2, form % 2, pair % 2 * (world_size - 1),
                                      lengths[pair % LENGTH(lengths)],
                                      lengths[pair / LENGTH(lengths)],
                                      derives ? derived : MPI_BYTE},
                      serial);
        }
    }
    MPI_Type_free(&derived);
}

static void *await_empty_calls(void *comm)
{
    for (int i = 0; i < 50000; i++) {
        MPI_Request request;
        MPI_Ibcast(&i, 0, MPI_INT, 0, *(MPI_Comm *)comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

/* MPI gives one handle to all calls that have nothing to do, and the statistics watch handles. */
void case_threads_one_handle(void)
{
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, await_empty_calls, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
