/*
 * A program may free a datatype or an operator that a request has yet to use. MPI knows of no such
 * use, so the shim puts the freeing off.
 */
#include "requests.h"

#include <pthread.h>
#include <stdlib.h>

struct hold {
    uintptr_t handle;
    int holds;
    int frees; /* MPICH may hand one handle out several times */
    struct hold *next;
};

struct holds {
    struct hold *first;
    atomic_int count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct holds types, operators;

static struct hold **find(struct holds *holds, uintptr_t handle)
{
    struct hold **link = &holds->first;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

/* Gives the number of times that the handle must now be freed. */
static int change_hold(struct holds *holds, uintptr_t handle, bool held)
{
    int frees = 0;
    pthread_mutex_lock(&lock);
    struct hold **link = find(holds, handle), *hold = *link;
    if (held && !hold && (hold = *link = calloc(1, sizeof *hold))) {
        hold->handle = handle;
        holds->count++;
    }
    if (hold && (hold->holds += held ? 1 : -1) == 0) {
        frees = hold->frees;
        *link = hold->next;
        holds->count--;
        free(hold);
    }
    pthread_mutex_unlock(&lock);
    return frees;
}

static bool put_off_freeing(struct holds *holds, uintptr_t handle)
{
    if (holds->count == 0)
        return false;
    pthread_mutex_lock(&lock);
    struct hold *hold = *find(holds, handle);
    if (hold)
        hold->frees++;
    pthread_mutex_unlock(&lock);
    return hold;
}

void type_hold(MPI_Datatype type, bool held)
{
    if (type == MPI_DATATYPE_NULL || basic_find(type))
        return;
    for (int frees = change_hold(&types, (uintptr_t)type, held); frees > 0; frees--)
        PMPI_Type_free(&(MPI_Datatype){type});
}

void operator_hold(MPI_Op op, bool held)
{
    if (operator_find(op) < 0 && change_hold(&operators, (uintptr_t)op, held))
        PMPI_Op_free(&op);
}

int MPI_Type_free(MPI_Datatype *type)
{
    if (!type || !put_off_freeing(&types, (uintptr_t)*type))
        return PMPI_Type_free(type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

int MPI_Op_free(MPI_Op *op)
{
    if (!op || !put_off_freeing(&operators, (uintptr_t)*op))
        return PMPI_Op_free(op);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}
