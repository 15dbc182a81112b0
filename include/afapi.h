/*
 * A short way to write for libpapers, modelled on AFAPI, the original PAPERS' Aggregate Function
 * API. A process is one node of one job, of at most 64 nodes, and calls from one thread at a time.
 *
 * Every call from p_wait() down is collective over the nodes in the current mask. Node numbers are
 * always those of the whole job, and bit i of a mask is node i. These calls return data, so a
 * fault goes to the handler: see p_onFault().
 */
#ifndef AFAPI_H
#define AFAPI_H

#include <papers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `code` is a PAPERS_E... code, and papers_error_ranks() gives the nodes behind it. */
typedef void p_fault_fn(int code, const char *message);

/* ---- The library's side of this header; programs use the p_ names below ---- */

typedef enum {
    PAPERS_AFAPI_WAIT,
    PAPERS_AFAPI_ANY,
    PAPERS_AFAPI_ALL,
    PAPERS_AFAPI_COUNT,
    PAPERS_AFAPI_WAITVEC,
    PAPERS_AFAPI_VOTE,
    PAPERS_AFAPI_BCAST,
    PAPERS_AFAPI_PUTGET,
    PAPERS_AFAPI_GATHER,
    PAPERS_AFAPI_REDUCE,
    PAPERS_AFAPI_SCAN,
    PAPERS_AFAPI_RANK,
    PAPERS_AFAPI_MATCH
} papers_afapi_function_t;

int papers_afapi_init(void);
void papers_afapi_exit(void);
int papers_afapi_size(void);
int papers_afapi_rank(void);
void papers_afapi_enqueue(uint64_t mask);
p_fault_fn *papers_afapi_on_fault(p_fault_fn *handler);

/*
 * `argument` is the flag, node or operator. Data goes to `out`; a number or mask is returned.
 * After a fault `out` is as it was, and the result is 0.
 */
uint64_t papers_afapi_call(papers_afapi_function_t function, int argument, papers_type_t type,
                           const void *in, void *out);

#ifdef __cplusplus
}
#endif

/* ---- Joining and leaving ---- */

#define NPROC (papers_afapi_size()) /* how many nodes; 0 outside a job */
#define IPROC (papers_afapi_rank()) /* this node; -1 outside a job */
#define CPROC 0                     /* the console node */

/* Joins the job as papers_open() does. Returns 0, or a code for papers_strerror(). */
static inline int p_init(void)
{
    return papers_afapi_init();
}

/* Leaves the job, without waiting. */
static inline void p_exit(void)
{
    papers_afapi_exit();
}

/*
 * Sets the fault handler, and returns the one before. NULL stands for the default, which prints
 * the message and exits with status 1. If a handler returns, the call that failed gives 0, or
 * NPROC for p_first().
 */
static inline p_fault_fn *p_onFault(p_fault_fn *handler)
{
    return papers_afapi_on_fault(handler);
}

/*
 * Chooses who takes part in this node's calls from now on; at first everybody does. It does not
 * wait, and nodes outside the mask need not call it. If they do, their next collective call must
 * come after another p_enqueue(). Bits from NPROC up are ignored.
 */
static inline void p_enqueue(uint64_t mask)
{
    papers_afapi_enqueue(mask);
}

/* ---- Barriers and flags ---- */

#define P_FLAG_(function, argument)                                                                \
    papers_afapi_call(PAPERS_AFAPI_##function, argument, PAPERS_I32, NULL, NULL)

static inline int p_ones_(uint64_t mask)
{
    int ones = 0;
    for (; mask; mask &= mask - 1)
        ones++;
    return ones;
}

static inline void p_wait(void)
{
    P_FLAG_(WAIT, 0);
}

static inline int p_any(int flag)
{
    return (int)P_FLAG_(ANY, flag);
}

static inline int p_all(int flag)
{
    return (int)P_FLAG_(ALL, flag);
}

/* The nodes whose flag is true. */
static inline uint64_t p_waitvec(int flag)
{
    return P_FLAG_(WAITVEC, flag);
}

static inline int p_count(int flag)
{
    return (int)P_FLAG_(COUNT, flag);
}

/* The lowest node whose flag is true, or NPROC. */
static inline int p_first(int flag)
{
    uint64_t mask = p_waitvec(flag);
    return mask ? p_ones_(~mask & (mask - 1)) : NPROC;
}

/* 0, 1, or 2 for several. */
static inline int p_quantify(int flag)
{
    int count = p_count(flag);
    return count < 2 ? count : 2;
}

/* The nodes that named this one. To name one that is not taking part is to abstain. */
static inline uint64_t p_vote(int node)
{
    return P_FLAG_(VOTE, node);
}

static inline int p_voteCount(int node)
{
    return p_ones_(p_vote(node));
}

/*
 * ---- Data ----
 *
 * T is 8, 8u, 16, 16u, 32, 32u, 64, 64u, 32f or 64f, and names the type D of the datum.
 *
 *   D p_bcastPutT(D d)            exactly one node puts, and the others get; all return the datum
 *   D p_bcastGetT(void)
 *   D p_putgetT(D d, int s)       puts d, and gets the datum of node s, which must take part
 *   void p_gatherT(D *out, D d)   out[i] gets node i's datum, for each node that takes part
 *   D p_reduceOpT(D d)            Op is Add, Mul, Min, Max, And or Or; And and Or act on the bits
 *   D p_scanOpT(D d)              the same, over the nodes up to and including this one
 *   int p_rankT(D d)              d's place in sorted order, from 0, with ties going by node
 *   uint64_t p_matchT(D d)        the nodes that hold the same value, this one included
 *   int p_matchCountT(D d)
 *
 * papers.h defines overflow, NaN and rounding.
 */

/* NOLINTBEGIN(bugprone-macro-parentheses): D is a type name. */

#define P_DATUM_(D, function, argument, type, in)                                                  \
    D got = 0;                                                                                     \
    papers_afapi_call(PAPERS_AFAPI_##function, argument, type, in, &got);                          \
    return got;

#define P_OPERATOR_(name, D, op, type)                                                             \
    static inline D p_reduce##name(D d)                                                            \
    {                                                                                              \
        P_DATUM_(D, REDUCE, op, type, &d)                                                          \
    }                                                                                              \
    static inline D p_scan##name(D d)                                                              \
    {                                                                                              \
        P_DATUM_(D, SCAN, op, type, &d)                                                            \
    }

#define P_TYPE_(T, D, type, bits)                                                                  \
    static inline D p_bcastPut##T(D d)                                                             \
    {                                                                                              \
        P_DATUM_(D, BCAST, 0, bits, &d)                                                            \
    }                                                                                              \
    static inline D p_bcastGet##T(void)                                                            \
    {                                                                                              \
        P_DATUM_(D, BCAST, 0, bits, NULL)                                                          \
    }                                                                                              \
    static inline D p_putget##T(D d, int s)                                                        \
    {                                                                                              \
        P_DATUM_(D, PUTGET, s, type, &d)                                                           \
    }                                                                                              \
    static inline void p_gather##T(D *out, D d)                                                    \
    {                                                                                              \
        papers_afapi_call(PAPERS_AFAPI_GATHER, 0, type, &d, out);                                  \
    }                                                                                              \
    static inline int p_rank##T(D d)                                                               \
    {                                                                                              \
        return (int)papers_afapi_call(PAPERS_AFAPI_RANK, 0, type, &d, NULL);                       \
    }                                                                                              \
    static inline uint64_t p_match##T(D d)                                                         \
    {                                                                                              \
        return papers_afapi_call(PAPERS_AFAPI_MATCH, 0, type, &d, NULL);                           \
    }                                                                                              \
    static inline int p_matchCount##T(D d)                                                         \
    {                                                                                              \
        return p_ones_(p_match##T(d));                                                             \
    }                                                                                              \
    P_OPERATOR_(Add##T, D, PAPERS_SUM, type)                                                       \
    P_OPERATOR_(Mul##T, D, PAPERS_PROD, type)                                                      \
    P_OPERATOR_(Min##T, D, PAPERS_MIN, type)                                                       \
    P_OPERATOR_(Max##T, D, PAPERS_MAX, type)                                                       \
    P_OPERATOR_(And##T, D, PAPERS_AND, bits)                                                       \
    P_OPERATOR_(Or##T, D, PAPERS_OR, bits)

/* NOLINTEND(bugprone-macro-parentheses) */

/* p_bcastPut8 p_bcastGet8 p_putget8 p_gather8 p_rank8 p_match8 p_matchCount8 p_reduceAdd8
 * p_reduceMul8 p_reduceMin8 p_reduceMax8 p_reduceAnd8 p_reduceOr8 p_scanAdd8 p_scanMul8
 * p_scanMin8 p_scanMax8 p_scanAnd8 p_scanOr8 */
P_TYPE_(8, int8_t, PAPERS_I8, PAPERS_U8)

/* p_bcastPut8u p_bcastGet8u p_putget8u p_gather8u p_rank8u p_match8u p_matchCount8u
 * p_reduceAdd8u p_reduceMul8u p_reduceMin8u p_reduceMax8u p_reduceAnd8u p_reduceOr8u p_scanAdd8u
 * p_scanMul8u p_scanMin8u p_scanMax8u p_scanAnd8u p_scanOr8u */
P_TYPE_(8u, uint8_t, PAPERS_U8, PAPERS_U8)

/* p_bcastPut16 p_bcastGet16 p_putget16 p_gather16 p_rank16 p_match16 p_matchCount16
 * p_reduceAdd16 p_reduceMul16 p_reduceMin16 p_reduceMax16 p_reduceAnd16 p_reduceOr16 p_scanAdd16
 * p_scanMul16 p_scanMin16 p_scanMax16 p_scanAnd16 p_scanOr16 */
P_TYPE_(16, int16_t, PAPERS_I16, PAPERS_U16)

/* p_bcastPut16u p_bcastGet16u p_putget16u p_gather16u p_rank16u p_match16u p_matchCount16u
 * p_reduceAdd16u p_reduceMul16u p_reduceMin16u p_reduceMax16u p_reduceAnd16u p_reduceOr16u
 * p_scanAdd16u p_scanMul16u p_scanMin16u p_scanMax16u p_scanAnd16u p_scanOr16u */
P_TYPE_(16u, uint16_t, PAPERS_U16, PAPERS_U16)

/* p_bcastPut32 p_bcastGet32 p_putget32 p_gather32 p_rank32 p_match32 p_matchCount32
 * p_reduceAdd32 p_reduceMul32 p_reduceMin32 p_reduceMax32 p_reduceAnd32 p_reduceOr32 p_scanAdd32
 * p_scanMul32 p_scanMin32 p_scanMax32 p_scanAnd32 p_scanOr32 */
P_TYPE_(32, int32_t, PAPERS_I32, PAPERS_U32)

/* p_bcastPut32u p_bcastGet32u p_putget32u p_gather32u p_rank32u p_match32u p_matchCount32u
 * p_reduceAdd32u p_reduceMul32u p_reduceMin32u p_reduceMax32u p_reduceAnd32u p_reduceOr32u
 * p_scanAdd32u p_scanMul32u p_scanMin32u p_scanMax32u p_scanAnd32u p_scanOr32u */
P_TYPE_(32u, uint32_t, PAPERS_U32, PAPERS_U32)

/* p_bcastPut64 p_bcastGet64 p_putget64 p_gather64 p_rank64 p_match64 p_matchCount64
 * p_reduceAdd64 p_reduceMul64 p_reduceMin64 p_reduceMax64 p_reduceAnd64 p_reduceOr64 p_scanAdd64
 * p_scanMul64 p_scanMin64 p_scanMax64 p_scanAnd64 p_scanOr64 */
P_TYPE_(64, int64_t, PAPERS_I64, PAPERS_U64)

/* p_bcastPut64u p_bcastGet64u p_putget64u p_gather64u p_rank64u p_match64u p_matchCount64u
 * p_reduceAdd64u p_reduceMul64u p_reduceMin64u p_reduceMax64u p_reduceAnd64u p_reduceOr64u
 * p_scanAdd64u p_scanMul64u p_scanMin64u p_scanMax64u p_scanAnd64u p_scanOr64u */
P_TYPE_(64u, uint64_t, PAPERS_U64, PAPERS_U64)

/* p_bcastPut32f p_bcastGet32f p_putget32f p_gather32f p_rank32f p_match32f p_matchCount32f
 * p_reduceAdd32f p_reduceMul32f p_reduceMin32f p_reduceMax32f p_reduceAnd32f p_reduceOr32f
 * p_scanAdd32f p_scanMul32f p_scanMin32f p_scanMax32f p_scanAnd32f p_scanOr32f */
P_TYPE_(32f, float, PAPERS_F32, PAPERS_U32)

/* p_bcastPut64f p_bcastGet64f p_putget64f p_gather64f p_rank64f p_match64f p_matchCount64f
 * p_reduceAdd64f p_reduceMul64f p_reduceMin64f p_reduceMax64f p_reduceAnd64f p_reduceOr64f
 * p_scanAdd64f p_scanMul64f p_scanMin64f p_scanMax64f p_scanAnd64f p_scanOr64f */
P_TYPE_(64f, double, PAPERS_F64, PAPERS_U64)

#undef P_TYPE_
#undef P_OPERATOR_
#undef P_DATUM_
#undef P_FLAG_

#endif
