/* A bad argument must reach the communicator's handler once, with the class that MPI gives it. */
#include "shim_cases.h"

static int handled, handled_class;

static void note(MPI_Comm *comm, int *error, ...)
{
    (void)comm;
    handled++;
    MPI_Error_class(*error, &handled_class);
}

static int class_of(int error)
{
    REQUIRE(error != MPI_SUCCESS && handled == 1);
    handled = 0;
    return handled_class;
}

#define REFUSED(name, ...)                                                                         \
    REQUIRE(class_of(MPI_##name(__VA_ARGS__)) == class_of(PMPI_##name(__VA_ARGS__)))

static void refuse_bad_arguments(MPI_Comm comm)
{
    int in[2 * RANKS_MAX] = {0}, out[2 * RANKS_MAX], size = size_of(comm);
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    REFUSED(Bcast, in, -1, MPI_INT, 0, comm);
    REFUSED(Bcast, in, 1, MPI_INT, size, comm);
    REFUSED(Bcast, in, 1, MPI_INT, -9, comm);
    REFUSED(Bcast, in, 1, MPI_DATATYPE_NULL, 0, comm);
    REFUSED(Bcast, in, 1, uncommitted, 0, comm);
    REFUSED(Reduce, in, out, 1, MPI_INT, MPI_SUM, size, comm);
    REQUIRE(class_of(MPI_Allreduce(in, out, -1, MPI_INT, MPI_SUM, comm)) == MPI_ERR_COUNT);
    REFUSED(Allreduce, in, out, 1, MPI_INT, MPI_OP_NULL, comm);
    REFUSED(Allreduce, in, out, 1, MPI_FLOAT, MPI_BAND, comm);
    REFUSED(Allreduce, in, out, 1, MPI_INT, MPI_MAXLOC, comm);
    REFUSED(Scan, in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(class_of(MPI_Exscan(in, out, -2, MPI_INT, MPI_SUM, comm)) == MPI_ERR_COUNT);
    REQUIRE(class_of(MPI_Reduce_scatter_block(in, out, -1, MPI_INT, MPI_SUM, comm)) ==
            MPI_ERR_COUNT);
    REFUSED(Gather, in, 1, MPI_INT, out, 1, MPI_INT, size, comm);
    REFUSED(Scatter, in, 1, MPI_INT, out, 1, MPI_INT, -9, comm);
    REFUSED(Allgather, in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, comm);
    REFUSED(Alltoall, in, 1, uncommitted, out, 2, MPI_INT, comm);
#ifdef MPICH
    REFUSED(Allreduce, in, in, 1, MPI_INT, MPI_SUM, comm);
    REFUSED(Allreduce, NULL, out, 1, MPI_INT, MPI_SUM, comm);
    REFUSED(Alltoall, in, 1, MPI_INT, in, 1, MPI_INT, comm);
    REFUSED(Ibarrier, comm, NULL);
#endif
    MPI_Type_free(&uncommitted);
}

/* Only the root knows that its room is too small, yet nobody may be left waiting in the box. */
static void report_truncation(MPI_Comm comm)
{
    int in[2] = {0}, out[2 * RANKS_MAX];
    int error = MPI_Gather(in, 2, MPI_INT, out, 1, MPI_INT, 0, comm);
    if (world_rank == 0)
        REQUIRE(class_of(error) != MPI_SUCCESS);
}

void case_bad_arguments(void)
{
    /* The world's handler stays fatal at first, so an error that goes there ends the test. */
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    refuse_bad_arguments(comm);
    if (world_rank == 0) /* one rank's mistake is no call at all */
        REFUSED(Bcast, &handled, -1, MPI_INT, 0, comm);
    require_sum_of_ranks(comm);
    report_truncation(comm);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    REFUSED(Barrier, MPI_COMM_NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}
