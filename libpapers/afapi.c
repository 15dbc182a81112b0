/*
 * The state behind afapi.h: the job, the current mask, and a cache of the masks' groups.
 *
 * Nodes see different masks, so their caches differ. No agreement is needed: a node closes a group
 * when it likes, the others' next call on it fails with PAPERS_ELEFT, and all then open it anew.
 */
#include <afapi.h>

#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_NODES = 64, OPEN_TRIES = 200 };

struct cached_group {
    uint64_t mask;
    papers_t *group;
};

struct call {
    papers_afapi_function_t function;
    int argument;
    papers_type_t type;
    const void *in;
    void *out;
    uint64_t result;
};

static struct {
    papers_t *job;
    uint64_t everyone, mask;
    struct cached_group cache[PAPERS_MAX_GROUPS]; /* the latest used comes first */
    int cached;
} state;

static p_fault_fn *fault_handler;

int papers_afapi_init(void)
{
    if (state.job)
        return fault_set(PAPERS_ESTATE, "p_init was called twice");
    int error = papers_open(&state.job, NULL);
    if (error)
        return error;
    int size = papers_size(state.job);
    if (size > MAX_NODES) {
        /* Nobody leaves while another is still opening, so that all give the same reason. */
        papers_barrier(state.job);
        papers_afapi_exit();
        return fault_set(PAPERS_ELIMIT, "afapi.h takes at most 64 nodes, but this job has %d",
                         size);
    }
    state.mask = state.everyone = UINT64_MAX >> (MAX_NODES - size);
    return PAPERS_OK;
}

static void shrink_cache(int count)
{
    while (state.cached > count)
        papers_close(state.cache[--state.cached].group);
}

void papers_afapi_exit(void)
{
    shrink_cache(0);
    papers_close(state.job);
    state.job = NULL;
}

int papers_afapi_size(void)
{
    return state.job ? papers_size(state.job) : 0;
}

int papers_afapi_rank(void)
{
    return state.job ? papers_rank(state.job) : -1;
}

void papers_afapi_enqueue(uint64_t mask)
{
    state.mask = mask & state.everyone;
}

p_fault_fn *papers_afapi_on_fault(p_fault_fn *handler)
{
    p_fault_fn *before = fault_handler;
    fault_handler = handler;
    return before;
}

/* ---- Between node numbers and the ranks of the current mask's group ---- */

static int member_of(int node)
{
    if (node < 0 || node >= MAX_NODES || !(state.mask >> node & 1))
        return -1;
    return __builtin_popcountll(state.mask & ((UINT64_C(1) << node) - 1));
}

static uint64_t nodes_of(uint64_t members)
{
    uint64_t nodes = 0;
    for (uint64_t rest = state.mask; members; rest &= rest - 1, members >>= 1)
        if (members & 1)
            nodes |= rest & -rest;
    return nodes;
}

/* ---- The functions ---- */

/* A sum, in which the getters put zeros. Its second element counts those who put. */
static int broadcast(papers_t *group, const struct call *call)
{
    size_t bytes = element_bytes(call->type, PAPERS_SUM);
    unsigned char pair[2 * sizeof(uint64_t)] = {0};
    if (call->in) {
        memcpy(pair, call->in, bytes);
        pair[bytes] = 1;
    }
    int error = papers_reduce(group, pair, pair, 2, call->type, PAPERS_SUM);
    if (error)
        return error;
    if (pair[bytes] != 1)
        return fault_set(PAPERS_EMISMATCH, "a broadcast needs one p_bcastPut, but had %d",
                         pair[bytes]);
    memcpy(call->out, pair, bytes);
    return PAPERS_OK;
}

static int gather(papers_t *group, const struct call *call)
{
    size_t bytes = element_bytes(call->type, PAPERS_SUM);
    unsigned char all[MAX_NODES * sizeof(uint64_t)];
    int error = papers_gather(group, call->in, all, 1, call->type);
    for (int member = 0; !error && member < papers_size(group); member++)
        memcpy((char *)call->out + (size_t)papers_job_rank(group, member) * bytes,
               all + (size_t)member * bytes, bytes);
    return error;
}

static int exchange(papers_t *group, const struct call *call)
{
    uint64_t datum;
    int error;
    if (call->function == PAPERS_AFAPI_PUTGET)
        error = papers_putget(group, call->in, &datum, 1, call->type, member_of(call->argument));
    else if (call->function == PAPERS_AFAPI_REDUCE)
        error = papers_reduce(group, call->in, &datum, 1, call->type, (papers_op_t)call->argument);
    else
        error = papers_scan(group, call->in, &datum, 1, call->type, (papers_op_t)call->argument);
    if (!error)
        memcpy(call->out, &datum, element_bytes(call->type, PAPERS_SUM));
    return error;
}

static int ask(papers_t *group, const struct call *call, int *number, uint64_t *members)
{
    switch (call->function) {
    case PAPERS_AFAPI_WAIT:
        return papers_barrier(group);
    case PAPERS_AFAPI_ANY:
        return papers_any(group, call->argument, number);
    case PAPERS_AFAPI_ALL:
        return papers_all(group, call->argument, number);
    case PAPERS_AFAPI_COUNT:
        return papers_count(group, call->argument, number);
    case PAPERS_AFAPI_WAITVEC:
        return papers_waitvec(group, call->argument, members);
    case PAPERS_AFAPI_VOTE:
        return papers_vote(group, member_of(call->argument), members);
    case PAPERS_AFAPI_BCAST:
        return broadcast(group, call);
    case PAPERS_AFAPI_GATHER:
        return gather(group, call);
    case PAPERS_AFAPI_PUTGET:
    case PAPERS_AFAPI_REDUCE:
    case PAPERS_AFAPI_SCAN:
        return exchange(group, call);
    case PAPERS_AFAPI_RANK:
        return papers_order(group, call->in, number, 1, call->type);
    case PAPERS_AFAPI_MATCH:
        return papers_match(group, call->in, members, 1, call->type);
    }
    return fault_set(PAPERS_ENOTSUP, "afapi.h is newer than this libpapers");
}

static int call_on(papers_t *group, struct call *call)
{
    int number = 0;
    uint64_t members = 0;
    int error = ask(group, call, &number, &members);
    call->result = (uint64_t)number | nodes_of(members);
    return error;
}

/* ---- The cache ---- */

/* A group takes room on all its members while any holds it, so the nodes share one node's room. */
static int cache_capacity(void)
{
    return PAPERS_MAX_GROUPS / papers_size(state.job);
}

static papers_t *take_cached(void)
{
    for (int i = 0; i < state.cached; i++) {
        papers_t *group = state.cache[i].group;
        if (state.cache[i].mask != state.mask)
            continue;
        state.cached--;
        memmove(&state.cache[i], &state.cache[i + 1],
                (size_t)(state.cached - i) * sizeof *state.cache);
        return group;
    }
    return NULL;
}

static void keep(papers_t *group)
{
    memmove(&state.cache[1], &state.cache[0], (size_t)state.cached++ * sizeof *state.cache);
    state.cache[0] = (struct cached_group){state.mask, group};
    shrink_cache(cache_capacity());
}

/* Room can be short for a moment, while slower nodes have yet to close. All members retry alike. */
static int open_group(papers_t **group)
{
    shrink_cache(cache_capacity() > 0 ? cache_capacity() - 1 : 0);
    int error = papers_subset(state.job, &state.mask, group);
    for (int tries = 1; error == PAPERS_ELIMIT && tries < OPEN_TRIES; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = 100000L * tries}, NULL);
        error = papers_subset(state.job, &state.mask, group);
    }
    return error;
}

static int call_on_subset(struct call *call)
{
    papers_t *group = take_cached();
    int error = group ? call_on(group, call) : PAPERS_ELEFT;
    if (error == PAPERS_ELEFT) {
        papers_close(group);
        error = open_group(&group);
        if (error)
            return error;
        error = call_on(group, call);
    }
    /* A node that has had to leave the group opens it anew, as the others will. */
    bool gave_up = error == PAPERS_ETIMEDOUT || error == PAPERS_ECANCELED;
    if (gave_up && call->function != PAPERS_AFAPI_WAIT)
        papers_close(group);
    else
        keep(group);
    return error;
}

static int call_on_mask(struct call *call)
{
    if (!state.job)
        return fault_set(PAPERS_ESTATE, "this call comes before p_init, or after p_exit");
    if (member_of(papers_rank(state.job)) < 0)
        return fault_set(PAPERS_ESTATE, "this node is not in the mask that it gave p_enqueue");
    if (call->function == PAPERS_AFAPI_PUTGET && member_of(call->argument) < 0)
        return fault_set(PAPERS_EINVAL, "p_putget names node %d, which is not taking part",
                         call->argument);
    if (call->function == PAPERS_AFAPI_GATHER && !call->out)
        return fault_set(PAPERS_EINVAL, "p_gather was given NULL");
    return state.mask == state.everyone ? call_on(state.job, call) : call_on_subset(call);
}

uint64_t papers_afapi_call(papers_afapi_function_t function, int argument, papers_type_t type,
                           const void *in, void *out)
{
    struct call call = {function, argument, type, in, out, 0};
    int error = call_on_mask(&call);
    if (!error)
        return call.result;
    if (fault_handler) {
        fault_handler(error, papers_strerror(error));
        return 0;
    }
    if (state.job)
        fprintf(stderr, "papers: node %d: %s\n", papers_rank(state.job), papers_strerror(error));
    else
        fprintf(stderr, "papers: %s\n", papers_strerror(error));
    exit(1);
}
