/* The one-sided functions that the box may serve, and those that make and free communicators. */
#include "observed.h"
#include "window.h"

/* The body of a function that makes a window, which the box may then take over. */
#define ADOPT(call, plain, base)                                                                   \
    int64_t began = stats_clock();                                                                 \
    int error = plain;                                                                             \
    outcome result = error ? -WHY_ARGUMENTS : window_adopt(*win, base, bytes, unit, info, comm);   \
    return counted(call, began, result, result < 0 ? error : result)

#define SIDE(base, count, type) (&(struct side){base, count, type})
#define ACCESS(origin, fetched, op, atomic)                                                        \
    (&(struct access){origin, fetched, rank, displacement, target_count, target_type, op, atomic})

#define EITHER(plain, large) plain
#define FORM(name) name
#define COUNT int
#define UNIT int
#include "entry_counted.h"

#if MPI_VERSION >= 4
#undef EITHER
#undef FORM
#undef COUNT
#undef UNIT
#define EITHER(plain, large) large
#define FORM(name) name##_c
#define COUNT MPI_Count
#define UNIT MPI_Aint
#include "entry_counted.h"
#endif

int MPI_Fetch_and_op(const void *operand, void *old, MPI_Datatype type, int rank,
                     MPI_Aint displacement, MPI_Op op, MPI_Win win)
{
    struct update update = {.op = op, .operand = operand, .old = old};
    OFFLOAD(CALL_FETCH_AND_OP, offload_atomic(win, rank, displacement, type, &update),
            PMPI_Fetch_and_op(operand, old, type, rank, displacement, op, win));
}

int MPI_Compare_and_swap(const void *value, const void *expected, void *old, MPI_Datatype type,
                         int rank, MPI_Aint displacement, MPI_Win win)
{
    /* Without `expected` this would pass for a plain swap, so let it lack its operand too. */
    struct update update = {
        .op = MPI_REPLACE, .operand = expected ? value : NULL, .expected = expected, .old = old};
    OFFLOAD(CALL_COMPARE_AND_SWAP, offload_atomic(win, rank, displacement, type, &update),
            PMPI_Compare_and_swap(value, expected, old, type, rank, displacement, win));
}

static int created(int error, MPI_Comm parent, const MPI_Comm *child)
{
    if (!error)
        communicator_created(parent, *child);
    return error;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *child)
{
    return created(PMPI_Comm_dup(comm, child), comm, child);
}

int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *child)
{
    return created(PMPI_Comm_dup_with_info(comm, info, child), comm, child);
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm *child)
{
    return created(PMPI_Comm_split(comm, colour, key, child), comm, child);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *child)
{
    return created(PMPI_Comm_split_type(comm, type, key, info, child), comm, child);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *child)
{
    return created(PMPI_Comm_create(comm, group, child), comm, child);
}

int MPI_Cart_create(MPI_Comm comm, int dimensions, const int sizes[], const int periodic[],
                    int reorder, MPI_Comm *child)
{
    return created(PMPI_Cart_create(comm, dimensions, sizes, periodic, reorder, child), comm,
                   child);
}

int MPI_Cart_sub(MPI_Comm comm, const int kept[], MPI_Comm *child)
{
    return created(PMPI_Cart_sub(comm, kept, child), comm, child);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return communicator_free(comm, PMPI_Comm_free);
}

int MPI_Comm_disconnect(MPI_Comm *comm)
{
    return communicator_free(comm, PMPI_Comm_disconnect);
}
