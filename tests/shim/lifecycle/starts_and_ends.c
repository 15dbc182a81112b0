/* The ways that an MPI program starts and ends. The argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (printf("FAILED: %s\n", #condition), fflush(NULL), _exit(99)))

static char **arguments;

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static void check_sum(MPI_Comm comm, int value)
{
    int sum = 0;
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(sum == value * size_of(comm));
}

/* A receive that takes anything, or a first collective, would catch a message of the shim's. */
static void plain(void)
{
    int level, from = -1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &from, 1, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(from == (rank + size - 1) % size);
    check_sum(MPI_COMM_WORLD, 3);
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    check_sum(copy, 5);
    MPI_Comm_free(&copy);
}

static int use_self(MPI_Comm self, int key, void *value, void *context)
{
    int found;
    check_sum(self, 2);
    MPI_Comm_get_attr(self, key, &value, &found);
    check_sum(MPI_COMM_WORLD, 2);
    return context ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static void self_callback(void)
{
    int key;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_self, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    check_sum(MPI_COMM_SELF, 1);
}

static void aborts(void)
{
    MPI_Init(NULL, NULL);
    check_sum(MPI_COMM_WORLD, 1);
    if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Abort(MPI_COMM_WORLD, 42);
        pause(); /* MPICH 4.2's may return before Hydra acts */
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void exits(void)
{
    MPI_Init(NULL, NULL);
    check_sum(MPI_COMM_WORLD, 1);
    if (rank_in(MPI_COMM_WORLD) == 1)
        exit(42);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The further arguments start the children, which run this scene too. */
static void spawns(void)
{
    MPI_Comm parent, between, all;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&parent);
    between = parent;
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(arguments[0], arguments + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &between,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(between, parent != MPI_COMM_NULL, &all);
    check_sum(all, 1);
    check_sum(MPI_COMM_WORLD, 1);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&between);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static MPI_Session open_session(MPI_Comm *everyone)
{
    MPI_Info info;
    MPI_Session session;
    MPI_Group group;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    if (everyone) {
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, everyone);
        MPI_Group_free(&group);
    }
    return session;
}

enum { DERIVED = 4 };
static MPI_Comm derived[DERIVED];

/* Odd ranks start their threads in the opposite order, which a box would pair up wrongly. */
static void *sum_in_thread(void *comm)
{
    int index = (int)((MPI_Comm *)comm - derived);
    usleep(20000 * (rank_in(derived[0]) % 2 ? DERIVED - index : index));
    check_sum(derived[index], 1 + 100 * index);
    return NULL;
}

static void session_threads(void)
{
    MPI_Group group;
    pthread_t threads[DERIVED];
    MPI_Init(NULL, NULL);
    MPI_Session session = open_session(&derived[0]);
    MPI_Comm_dup(derived[0], &derived[1]);
    MPI_Comm_split(derived[1], 0, 0, &derived[2]);
    MPI_Comm_group(derived[2], &group);
    MPI_Comm_create_group(derived[2], group, 0, &derived[3]);
    MPI_Group_free(&group);
    for (int i = 0; i < DERIVED; i++)
        pthread_create(&threads[i], NULL, sum_in_thread, &derived[i]);
    check_sum(MPI_COMM_WORLD, 7);
    for (int i = 0; i < DERIVED; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < DERIVED; i++)
        MPI_Comm_free(&derived[i]);
    MPI_Session_finalize(&session);
}

static void session_first(void)
{
    MPI_Session session = open_session(NULL);
    plain();
    MPI_Session_finalize(&session);
}

static void session_communicator_first(void)
{
    MPI_Comm everyone;
    MPI_Session session = open_session(&everyone);
    plain();
    check_sum(everyone, 1);
    MPI_Comm_free(&everyone);
    MPI_Session_finalize(&session);
}
#define HAS_SESSIONS
#endif

#if OMPI_MAJOR_VERSION >= 5
static void check_revoked(MPI_Comm comm, int revokes)
{
    int class, one = 1, sum;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (revokes)
        MPIX_Comm_revoke(comm);
    MPI_Error_class(MPI_Barrier(comm), &class);
    REQUIRE(class == MPIX_ERR_REVOKED);
    MPI_Error_class(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm), &class);
    REQUIRE(class == MPIX_ERR_REVOKED);
    MPI_Comm child;
    MPI_Error_class(MPI_Comm_split(comm, 0, 0, &child), &class);
    REQUIRE(class == MPIX_ERR_REVOKED);
}

static void one_revokes(void)
{
    MPI_Comm copy;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Barrier(MPI_COMM_WORLD);
    check_revoked(copy, rank_in(copy) == 0);
    check_sum(MPI_COMM_WORLD, 1);
}

/* Without fault tolerance, a revocation holds only on the rank that makes it. */
static void all_revoke(void)
{
    MPI_Comm copy;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    check_sum(copy, 1);
    check_revoked(copy, 1);
    check_sum(MPI_COMM_WORLD, 1);
    check_revoked(MPI_COMM_WORLD, 1);
}
#endif

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    {"plain", plain},
    {"self_callback", self_callback},
    {"aborts", aborts},
    {"exits", exits},
    {"spawns", spawns},
#ifdef HAS_SESSIONS
    {"session_threads", session_threads},
    {"session_first", session_first},
    {"session_communicator_first", session_communicator_first},
#endif
#if OMPI_MAJOR_VERSION >= 5
    {"one_revokes", one_revokes},
    {"all_revoke", all_revoke},
#endif
};

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2);
    arguments = argv + 2;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        scenes[i].play();
        MPI_Finalize();
        puts("finished");
        return 0;
    }
    return 2;
}
