/*
 * What all parts of the MPI shim share. The entry files hold the MPI functions. Each asks the box
 * first, through a function that returns an outcome, and calls PMPI if that declines.
 *
 * The one rule: whether a valid call is declined may depend only on what all its ranks know alike.
 * Anything else is settled in the box, with a call that the others find unlike theirs (mismatch.h).
 */
#ifndef SHIM_SHIM_H
#define SHIM_SHIM_H

#include "driver/os/inline.h"
#include "profile.h"

#include <mpi.h>
#include <papers.h>
#include <stdbool.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* An MPI error code, MPI_SUCCESS included, or a negated fallback_reason. */
typedef int outcome;

typedef enum {
    WHY_NO_BOX = 1,
    WHY_ARGUMENTS,
    WHY_EMPTY,
    WHY_LONG,
    WHY_SLOWER,
    WHY_STREAM,
    WHY_OPERATOR,
    WHY_DATATYPE,
    WHY_INTERCOMMUNICATOR,
    WHY_NEIGHBOURHOOD,
    WHY_OTHER_JOB,
    WHY_SESSION,
    WHY_REVOKED,
    WHY_ONE_RANK,
    WHY_NO_GROUP,
    WHY_GROUP_NOT_MADE,
    WHY_MISMATCH,
    WHY_LATE,
    WHY_DEVICE,
    WHY_NOT_ASKED,
    WHY_LARGE_WINDOW,
    WHY_NO_CELLS,
    WHY_PLAIN_WINDOW,
    WHY_COUNT
} fallback_reason;

/* Rank 0's copy rules. */
struct settings {
    bool stats;
    bool all_windows;
    bool survey;              /* for `papers advise` */
    struct profile profile;   /* the user's */
    struct profile defaults;  /* for what that leaves open on shm */
    struct profile estimates; /* for larger groups than the defaults name */
};

struct shim {
    papers_t *job;  /* NULL while the shim is inert */
    MPI_Comm world; /* MPI_COMM_WORLD, for as long as its calls need no look-up */
    MPI_Comm quiet; /* a duplicate of the world that returns its errors and carries no message */
    bool threads;   /* some rank has MPI_THREAD_MULTIPLE */
    bool sessions;  /* this rank has begun one, which may have threads of its own */
    bool devices;   /* some rank has a GPU runtime */
    bool virtual_box;
    bool crowded; /* the ranks outnumber their cores */
    bool tracing;
    struct settings settings;
};

extern HIDDEN struct shim shim;

/* A preloaded library is there from the start, so its thread variables need no look-up. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* ---- limits.c ---- */

bool limits_default(struct settings *settings, bool crowded, char problem[PROFILE_PROBLEM_MAX]);

/* Replaces the user's profile with one limit for every call that has a size. */
void limits_set_all(struct settings *settings, uint32_t bytes);

void limits_for_group(MPI_Comm comm, uint32_t limits[PROFILE_CALLS]);

/* False if MPI keeps every call on every communicator. */
bool limits_admit_any(void);

void limits_print(void); /* the world's */

/* ---- progress.c ---- */

/* The progress callback of every wait in the box. */
int progress_while_waiting(void *context);

/* Drives MPI once. This costs more than a whole barrier. */
void progress_probe(void);

/* Between the turns of a loop that polls. `polls` starts at 0. */
void progress_pause(unsigned *polls);

enum { TICKS_PER_PROBE = 256 };
extern THREAD_LOCAL unsigned progress_ticks;

/* Each offloaded call ticks, so that a rank that never has to wait still drives MPI. */
static inline void progress_tick(void)
{
    if (UNLIKELY(++progress_ticks % TICKS_PER_PROBE == 0))
        progress_probe();
}

/* ---- failures.c ---- */

/* Writes one line to stderr. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Says what libpapers' `error` was, and gives the MPI error class for it. */
int report_box_error(int error);
int report_box_failure(int error, const char *text);

/* These call the object's error handler, and give `error` if that returns. */
int raise_error(MPI_Comm comm, int error);
int raise_window_error(MPI_Win win, int error);

/* ---- statistics.c ---- */

/* Starts the clock for the run's time. */
void stats_start(void);

/* Counts a call; `why` is its fallback_reason, or 0. */
void stats_record(call_kind call, int why, int64_t nanoseconds);

/* For this thread's next record: the call does not go to MPI, but nor does the box serve it. */
void stats_blame(fallback_reason why);

/* For time that is spent on a call after it was counted. */
void stats_add_time(call_kind call, int why, int64_t nanoseconds);

void stats_print(const char *box); /* collective */

/* ---- fault_tolerance.c ---- */

bool fault_tolerance_is_on(void);

/* ---- sessions.c ---- */

void sessions_start(void);
void sessions_stop(void);

/* Whether a session made a communicator before sessions_start(), which session_owns() misses. */
bool sessions_came_first(void);

bool session_owns(MPI_Comm comm);

/* Follows a call that made `child` from `parent`, and passes its `error` on. */
int session_inherit(int error, MPI_Comm parent, const MPI_Comm *child);

/* ---- libraries.c ---- */

/* Why the shim may miss some of this rank's calls; NULL if it will see them all. */
const char *binding_problem(void);

/* NULL if the program's MPI lacks it. A plain dlsym() would miss an MPI that came with a plug-in.
 */
void *mpi_symbol(const char *name);

/* A Fortran binding's own function, which the shim's of the same name hides. */
void *fortran_function(const char *name);

#endif
