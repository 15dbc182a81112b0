/* Every reduction, with every operator on every kind of type, against the model. */
#include "mpi_model.h"

#include <stdalign.h>
#include <stddef.h>

enum { COUNT = 2, ROOM = COUNT * RANKS_MAX * ELEMENT_MAX, UNTOUCHED = 0x5A };

enum { REDUCE_SCATTER = KINDS };
static const int calls[] = {REDUCE, ALLREDUCE, SCAN, EXSCAN, REDUCE_SCATTER};
enum { CALLS = LENGTH(calls) };

struct trial {
    MPI_Comm comm;
    const struct model *model;
    MPI_Op op;
    int call;
    int number;
};

static unsigned seed_for(const struct trial *t, int rank, int position)
{
    return (unsigned)((t->number * RANKS_MAX + rank) * COUNT * RANKS_MAX + position);
}

static void make_call(const struct trial *t, const void *in, void *out, int root)
{
    bool large = t->number % 3 == 1;
    MPI_Datatype type = t->model->type;
    if (t->call == REDUCE)
        EITHER_FORM(large, MPI_Reduce, in, out, COUNT, type, t->op, root, t->comm);
    else if (t->call == ALLREDUCE)
        EITHER_FORM(large, MPI_Allreduce, in, out, COUNT, type, t->op, t->comm);
    else if (t->call == SCAN)
        EITHER_FORM(large, MPI_Scan, in, out, COUNT, type, t->op, t->comm);
    else if (t->call == EXSCAN)
        EITHER_FORM(large, MPI_Exscan, in, out, COUNT, type, t->op, t->comm);
    else
        EITHER_FORM(large, MPI_Reduce_scatter_block, in, out, COUNT, type, t->op, t->comm);
}

static void require_fold(const struct trial *t, const char *got, int ranks, int position)
{
    alignas(max_align_t) char wanted[ELEMENT_MAX], next[ELEMENT_MAX];
    memset(wanted, UNTOUCHED, sizeof wanted);
    t->model->make(wanted, seed_for(t, 0, position));
    for (int rank = 1; rank < ranks; rank++) {
        t->model->make(next, seed_for(t, rank, position));
        t->model->fold(t->op, wanted, next);
    }
    REQUIRE(t->model->equal(got, wanted));
}

static void try(const struct trial *t)
{
    int rank = rank_in(t->comm), size = size_of(t->comm), root = t->number / CALLS % size;
    bool bystander = t->call == REDUCE && rank != root, in_place = t->number % 2 && !bystander;
    alignas(max_align_t) char in[ROOM] = {0}, out[ROOM], before[ROOM];
    memset(out, UNTOUCHED, sizeof out);
    for (int i = 0; i < COUNT * size; i++)
        t->model->make((in_place ? out : in) + i * t->model->extent, seed_for(t, rank, i));
    memcpy(before, out, sizeof out);

    make_call(t, in_place ? MPI_IN_PLACE : in, bystander ? unreadable : out, root);

    int ranks = bystander ? 0 : t->call == SCAN ? rank + 1 : t->call == EXSCAN ? rank : size;
    for (int i = 0; i < COUNT && ranks > 0; i++)
        require_fold(t, out + i * t->model->extent, ranks,
                     (t->call == REDUCE_SCATTER ? rank * COUNT : 0) + i);
    size_t written = ranks > 0 ? COUNT * t->model->extent : 0;
    REQUIRE(memcmp(out + written, before + written, ROOM - written) == 0);
}

static void reduce_everything(MPI_Comm comm)
{
    /* Off the world, a sample will do. Both steps are prime to the number of calls. */
    int step = quick() ? 47 : comm == MPI_COMM_WORLD ? 1 : 7;
    struct trial t = {.comm = comm};
    for (t.model = models; t.model < models + model_count; t.model++)
        for (const MPI_Op *op = t.model->ops; (t.op = *op) != MPI_OP_NULL; op++)
            for (int i = 0; i < CALLS; i++, t.number++) {
                t.call = calls[i];
                if (t.number % step == 0)
                    try(&t);
            }
}

void case_reductions(void)
{
    on_each_communicator(reduce_everything);
}

/* These terms round differently in every order. */
void case_same_bits(void)
{
    for (int round = 0; round < (quick() ? 2 : 20); round++) {
        double term = (world_rank % 2 ? -1e15 : 1e15) / (3 + round) + 1.0 / (world_rank + 7), sum;
        uint64_t bits[RANKS_MAX];
        MPI_Allreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allgather(&sum, 8, MPI_BYTE, bits, 8, MPI_BYTE, MPI_COMM_WORLD);
        for (int rank = 1; rank < world_size; rank++)
            REQUIRE(bits[rank] == bits[0]);
    }
}
