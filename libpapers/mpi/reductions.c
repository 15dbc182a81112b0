/* The collectives that combine data. All ranks pass the same count, datatype and operator. */
#include "collectives.h"
#include "communicator.h"
#include "datatype.h"

struct reduction {
    call_kind call;
    struct communicator *communicator;
    const struct basic *basic;
    MPI_Op mpi_op;
    papers_op_t op;
    const void *in;
    void *out;    /* NULL on a rank that gets no result */
    size_t count; /* of `in` */
};

static bool is_scan(call_kind call)
{
    return call == CALL_SCAN || call == CALL_EXSCAN;
}

static bool box_computes(const struct reduction *job)
{
    /* The box turns a lone true value into 1, where MPI hands it on as it is. */
    bool logical = job->op >= PAPERS_LAND && job->op <= PAPERS_LXOR;
    if (logical && (is_scan(job->call) || job->communicator->size == 1))
        return false;
    return job->basic->native_ops >> job->op & 1;
}

/* Hands this rank its share of the whole result. */
static void deliver(const struct reduction *job, const char *result)
{
    size_t count = job->count;
    if (job->call == CALL_REDUCE_SCATTER_BLOCK) {
        count /= (size_t)job->communicator->size;
        result += job->communicator->rank * count * job->basic->extent;
    }
    if (job->out)
        basic_copy(job->basic, job->out, result, count);
}

static int fold_in_box(const struct reduction *job)
{
    const struct basic *basic = job->basic;
    bool direct =
        job->out && job->call != CALL_REDUCE_SCATTER_BLOCK && basic->size == basic->extent;
    void *out =
        direct ? job->out : communicator_scratch(job->communicator, job->count * basic->extent);
    if (!out)
        return PAPERS_ENOMEM;

    const void *in = job->in;
    if (basic->size != basic->extent) { /* the last element's padding may not exist */
        basic_copy(basic, out, in, job->count);
        in = out;
    }
    papers_t *group = job->communicator->group;
    size_t count = job->count * basic->lanes;
    int error = job->call == CALL_SCAN ? papers_scan(group, in, out, count, basic->type, job->op)
                : job->call == CALL_EXSCAN
                    ? papers_exscan(group, in, out, count, basic->type, job->op)
                    : papers_reduce(group, in, out, count, basic->type, job->op);
    if (!error && !direct)
        deliver(job, out);
    return error;
}

/* The box gathers, and each rank folds with MPI's own operator, in rank order. */
static int fold_on_host(const struct reduction *job)
{
    struct communicator *communicator = job->communicator;
    size_t bytes = job->count * job->basic->extent;
    char *parts = communicator_scratch(communicator, bytes * communicator->size);
    if (!parts)
        return PAPERS_ENOMEM;
    char *own = parts + communicator->rank * bytes;
    basic_copy(job->basic, own, job->in, job->count);
    int error = papers_gather(communicator->group, own, parts, bytes, PAPERS_BYTE);
    if (error || !job->out)
        return error;

    int ranks =
        is_scan(job->call) ? communicator->rank + (job->call == CALL_SCAN) : communicator->size;
    for (int rank = 1; rank < ranks; rank++, parts += bytes)
        PMPI_Reduce_local(parts, parts + bytes, (int)job->count, job->basic->handle, job->mpi_op);
    deliver(job, parts);
    return 0;
}

static bool aliasing_is_refused(call_kind call, MPI_Count count)
{
    return ALIASING_IS_REFUSED || call == CALL_REDUCE || (call == CALL_ALLREDUCE && count > 1);
}

/* Sets `in` and `out`, unless MPI would refuse these buffers. */
static bool choose_buffers(struct reduction *job, const struct side *send, void *receive, int root)
{
    int rank = job->communicator->rank;
    bool bystander = job->call == CALL_REDUCE && rank != root;
    bool gets_result = !bystander && !(job->call == CALL_EXSCAN && rank == 0);
    job->in = send->base == MPI_IN_PLACE && !bystander ? receive : send->base;
    job->out = gets_result ? receive : NULL;
    if (!job->in || job->in == MPI_IN_PLACE)
        return false;
    if (gets_result && (!receive || receive == MPI_IN_PLACE))
        return false;
    return bystander || send->base != receive || !aliasing_is_refused(job->call, send->count);
}

outcome offload_reduction(call_kind call, const struct side *send, void *receive, MPI_Op op,
                          int root, MPI_Comm comm)
{
    struct reduction job = {.call = call, .mpi_op = op};
    outcome result = communicator_find(comm, &job.communicator);
    if (result)
        return result;
    int size = job.communicator->size, box_op = operator_find(op);
    if (send->count < 0) { /* MPICH 4.0 would crash on it */
        PMPI_Comm_call_errhandler(comm, MPI_ERR_COUNT);
        return MPI_ERR_COUNT;
    }
    if (root < 0 || root >= size)
        return -WHY_ARGUMENTS;
    if (send->count == 0 || send->count > LIMIT_MAX) /* which it refuses, whatever the datatype */
        return communicator_admit(job.communicator, call, (uint64_t)send->count);
    if (box_op < 0)
        return -WHY_OPERATOR;
    job.op = (papers_op_t)box_op;
    job.basic = basic_find(send->type);
    if (!job.basic || !(job.basic->legal_ops >> box_op & 1))
        return -WHY_DATATYPE;
    if (!choose_buffers(&job, send, receive, root))
        return -WHY_ARGUMENTS;

    bool in_box = box_computes(&job);
    uint64_t count = (uint64_t)send->count * (call == CALL_REDUCE_SCATTER_BLOCK ? size : 1);
    result =
        communicator_admit(job.communicator, call, count * job.basic->extent * (in_box ? 1 : size));
    if (result)
        return result;
    job.count = (size_t)count;
    return communicator_outcome(job.communicator, in_box ? fold_in_box(&job) : fold_on_host(&job));
}
