/*
 * When the box finds that the ranks' calls differ, they gather a record of each. From the same
 * records, each then works out what it must do.
 */
#ifndef SHIM_MISMATCH_H
#define SHIM_MISMATCH_H

#include "box_call.h"

enum rank_state {
    RANK_ABSENT,  /* it has not made the call, and its progress thread speaks for it */
    RANK_WAITING, /* it is in the call, or has a request for it */
    RANK_AHEAD    /* it has posted its part and returned */
};

/* As the length of a call whose arguments MPI had to refuse. */
#define LENGTH_REFUSED UINT32_MAX
#define LENGTH_UNKNOWN (UINT32_MAX - 1)

struct call_record {
    uint8_t state, call, type, op;
    uint8_t made_as; /* as in a box_call */
    uint8_t gathered : 1, dissents : 1;
    uint8_t has_room : 1; /* for another call that it has yet to ask for */
    uint8_t last_call;    /* the latest that it left to MPI, with `last_length` */
    int32_t root;
    uint32_t length, last_length; /* of the longest buffer */
    /* The calls that it has left to MPI since its last in the box. */
    uint32_t sent;  /* those that move data */
    uint32_t voids; /* those that are empty or refused */
    /* For late_ranks.h. */
    uint32_t tag : 31;
    uint32_t has_waiter : 1; /* it waits in a later call, which may not need every rank */
};

/* Such a call cannot move to MPI once it is made: later ones may be there before it. */
INLINE bool record_has_request(const struct call_record *record)
{
    return record->made_as >= CALL_NONBLOCKING || record->call == CALL_IBARRIER;
}

/* These go to MPI when a rank is late. */
INLINE bool record_is_blocking_scan(const struct call_record *record)
{
    return call_is_scan(record->call) && !record_has_request(record);
}

enum action {
    ACTION_RETRY,  /* start again */
    ACTION_REST,   /* as RETRY, but nobody can go on until this absent rank makes a call */
    ACTION_RUN,    /* make the call now, as the others do */
    ACTION_KEEP,   /* hear the call of `other`, and keep it until this rank makes it */
    ACTION_PASS,   /* as RETRY, past the call of `other`, which this rank has skipped */
    ACTION_DROP,   /* forget the part: nobody will ask for it */
    ACTION_FOLLOW, /* make the call in MPI, as `other` has done with a longer one */
    ACTION_LATE,   /* make the call in MPI, which need not wait for the late ranks */
    ACTION_PLAIN,  /* make the call in MPI, as all the others do */
    ACTION_FAIL    /* the call of `other` cannot be squared with this one */
};

struct verdict {
    enum action action;
    int other;
    bool gathered; /* for ACTION_RUN */
    bool partial;  /* for that and ACTION_KEEP: the absent ranks will send their parts by MPI */
};

struct verdict mismatch_judge(const struct call_record *records, int size, int rank);

bool records_agree(const struct call_record *one, const struct call_record *other);

/* Whether `longer` has left to MPI the call that `shorter` has in the box. */
bool records_straddle(const struct call_record *longer, const struct call_record *shorter);

/* Prints a line that names both calls, and gives the MPI error class. */
int mismatch_report(const struct call_record *own, const struct call_record *other, int job_rank);

/* Likewise, and ends the process. */
_Noreturn void mismatch_give_up(const struct call_record *own, const struct call_record *other,
                                int job_rank);

#endif
