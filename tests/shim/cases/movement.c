/* Bcast, Gather, Allgather, Scatter and Alltoall, each rank laying out the same ints its own way.
 */
#include "shim_cases.h"

enum { INTS = 2, GAP = -1 };

typedef enum { DENSE, CONTIGUOUS, STRIDED, ABSOLUTE, LAYOUTS } layout;

/* Room for a block of INTS from each rank, and the arguments that describe it. */
struct area {
    int memory[2 * INTS * RANKS_MAX];
    int stride, count;
    void *base;
    MPI_Datatype type;
};

struct trial {
    MPI_Comm comm;
    int rank, size, root;
    bool in_place, large;
    struct area in, out;
};

static void prepare(struct area *area, layout how)
{
    for (int i = 0; i < LENGTH(area->memory); i++)
        area->memory[i] = GAP;
    MPI_Aint address;
    area->stride = how == STRIDED ? 2 : 1;
    area->count = how == DENSE || how == STRIDED ? INTS : 1;
    area->base = how == ABSOLUTE ? MPI_BOTTOM : area->memory;
    area->type = MPI_INT;
    if (how == DENSE)
        return;
    MPI_Get_address(area->memory, &address);
    if (how == CONTIGUOUS)
        MPI_Type_contiguous(INTS, MPI_INT, &area->type);
    else if (how == STRIDED)
        MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &area->type);
    else
        MPI_Type_create_hindexed(1, (int[]){INTS}, &address, MPI_INT, &area->type);
    MPI_Type_commit(&area->type);
}

static void fill(struct area *area, int block, int tag)
{
    for (int i = 0; i < INTS; i++)
        area->memory[(block * INTS + i) * area->stride] = tag * INTS + i;
}

/* The first `blocks` blocks hold the tags `first`, `first + step` and so on. The rest is gaps. */
static void require_tags(const struct area *area, int blocks, int first, int step)
{
    struct area wanted;
    prepare(&wanted, DENSE);
    wanted.stride = area->stride;
    for (int block = 0; block < blocks; block++)
        fill(&wanted, block, first + block * step);
    REQUIRE(memcmp(area->memory, wanted.memory, sizeof wanted.memory) == 0);
}

static const struct area ignored = {.count = -7, .type = MPI_DATATYPE_NULL};

#define SIDE(area) (area)->base, (area)->count, (area)->type

static struct area unused(bool in_place)
{
    struct area area = ignored;
    area.base = in_place ? MPI_IN_PLACE : unreadable;
    return area;
}

static void bcast(struct trial *t)
{
    if (t->rank == t->root)
        fill(&t->in, 0, 40 + t->root);
    EITHER_FORM(t->large, MPI_Bcast, SIDE(&t->in), t->root, t->comm);
    require_tags(&t->in, 1, 40 + t->root, 0);
}

static void gather(struct trial *t)
{
    bool root = t->rank == t->root, in_place = root && t->in_place;
    struct area none = unused(in_place);
    fill(in_place ? &t->out : &t->in, in_place ? t->rank : 0, 10 + t->rank);
    EITHER_FORM(t->large, MPI_Gather, SIDE(in_place ? &none : &t->in), SIDE(root ? &t->out : &none),
                t->root, t->comm);
    require_tags(&t->out, root ? t->size : 0, 10, 1);
}

static void allgather(struct trial *t)
{
    struct area none = unused(true);
    fill(t->in_place ? &t->out : &t->in, t->in_place ? t->rank : 0, 20 + t->rank);
    EITHER_FORM(t->large, MPI_Allgather, SIDE(t->in_place ? &none : &t->in), SIDE(&t->out),
                t->comm);
    require_tags(&t->out, t->size, 20, 1);
}

static void scatter(struct trial *t)
{
    bool root = t->rank == t->root, in_place = root && t->in_place;
    struct area none = unused(in_place);
    for (int block = 0; block < t->size; block++)
        fill(&t->in, block, root ? 30 + block : 0);
    EITHER_FORM(t->large, MPI_Scatter, SIDE(root ? &t->in : &none),
                SIDE(in_place ? &none : &t->out), t->root, t->comm);
    require_tags(&t->out, !in_place, 30 + t->rank, 0);
}

static void alltoall(struct trial *t)
{
    struct area none = unused(true);
    for (int block = 0; block < t->size; block++)
        fill(t->in_place ? &t->out : &t->in, block, 100 * t->rank + block);
    EITHER_FORM(t->large, MPI_Alltoall, SIDE(t->in_place ? &none : &t->in), SIDE(&t->out), t->comm);
    require_tags(&t->out, t->size, t->rank, 100);
}

static void move_data(MPI_Comm comm)
{
    void (*const calls[])(struct trial *) = {bcast, gather, allgather, scatter, alltoall};
    struct trial t = {.comm = comm, .rank = rank_in(comm), .size = size_of(comm)};
    int rounds = quick() ? 2 : 2 * LAYOUTS * LAYOUTS;
    for (int round = 0; round < rounds; round++) {
        t.in_place = round % 2;
        t.large = round % 3 == 1;
        t.root = (round / 2 + round / 8 + 1) % t.size;
        for (int call = 0; call < LENGTH(calls); call++) {
            prepare(&t.in, (layout)((round / 2 + t.rank) % LAYOUTS));
            prepare(&t.out, (layout)((round / 2 / LAYOUTS + t.rank) % LAYOUTS));
            calls[call](&t);
            if (t.in.type != MPI_INT)
                MPI_Type_free(&t.in.type);
            if (t.out.type != MPI_INT)
                MPI_Type_free(&t.out.type);
        }
    }
    static const int read_only = 77;
    int copy = 0, *data = t.rank == 0 ? (int *)&read_only : &copy;
    MPI_Bcast(data, 1, MPI_INT, 0, comm);
    REQUIRE(*data == 77);
}

void case_movement(void)
{
    on_each_communicator(move_data);
}
