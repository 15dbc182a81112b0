/* What the parts of `papers fire` share. Times are nanoseconds, on the common clock unless local.
 */
#ifndef CLI_FIRE_FIRE_H
#define CLI_FIRE_FIRE_H

#include "cli/launch.h"
#include "cli/meeting.h"
#include "cli/objection.h"

#include <sys/types.h>

#define ENDLESS INT64_MAX

/* What all nodes must have been asked alike. */
struct terms {
    int64_t period; /* 0 for one round */
    int64_t count;
    int64_t rejoin; /* 0 or 1; this wide, so that there is no padding */
};

/* What this node does in a round. */
struct action {
    int64_t tolerance; /* how late it may be */
    struct output_line *line;
    int64_t pulse;
    char *program; /* the path of argv[0], or NULL for no command */
    char **argv;
};

/* Round `first` is at `origin`, and each later one a period on. */
struct timetable {
    int64_t origin, first;
};

struct greeting {
    struct objection objection;
    struct terms terms;
    struct timetable timetable;
    int64_t now, next_round;
    int32_t has_timetable, is_stand_in;
};

/* ---- roster.c: who is in the job, and the timetable that they have agreed ---- */

struct roster {
    papers_options_t options;
    struct greeting mine; /* the terms, the timetable and the next round are kept here */
    papers_t *job;        /* NULL while there is no way to the box */
    int rank, size;

    enum { ROSTER_CLOSED, ROSTER_FORMING, ROSTER_GREETING, ROSTER_RUNNING } phase;
    papers_request_t *request;
    struct greeting sent, *greetings;
    papers_clock_status_t clock; /* the latest look at it */

    int64_t began, timeout, census_at, stand_in_at; /* by clock_now() */
    int failures;                                   /* in a row */
    uint8_t absences[PAPERS_MAX_NODES];             /* at so many censuses in a row */
    bool gone[PAPERS_MAX_NODES];
};

/* Each of these gives 0, or an exit status once it has said why. */

/* Waits until there is a job's clock and a timetable. */
int roster_await(struct roster *roster);

/* Looks at the other nodes. With `calm`, it may take some milliseconds, and lose the clock. */
int roster_watch(struct roster *roster, bool calm);

/* For a call on the job that has failed. If it gives 0, roster_await() comes next. */
int roster_fail(struct roster *roster, int status);

void roster_close(struct roster *roster);

static inline bool roster_is_ready(const struct roster *roster)
{
    return roster->job && roster->mine.has_timetable;
}

/* ---- stand_ins.c ---- */

/* Joins and greets in place of the absent ranks, until `done` gives true or some seconds pass. */
void stand_ins_attend(const struct roster *roster, bool (*done)(void *context), void *context);

/* ---- forked_command.c: a command that is forked ahead of its round ---- */

struct forked_command {
    pid_t process; /* 0 for none */
    int channel;
    int64_t round;
};

struct command_end {
    int64_t lateness; /* above 0 if it did not start for that reason */
    int error;        /* an errno value, if it could not */
    int wait_status;
};

/* Gives the path to run, which the caller frees, or NULL with an objection. */
char *command_find(const char *name, struct objection *objection);

/* Gives false, with errno set, if it cannot. */
bool command_fork(struct forked_command *command, const struct action *action,
                  const struct roster *roster, int64_t time);

/* Lets it start when clock_raw() reaches `deadline`, or at once if that is 0. */
void command_release(const struct forked_command *command, int64_t deadline);

void command_cancel(struct forked_command *command);

/* Gives false if it is still running. */
bool command_reap(struct forked_command *command, bool wait, struct command_end *end);

/* ---- firing.c ---- */

/* Runs all rounds, and gives the exit status. */
int fire_rounds(struct roster *roster, const struct action *action);

/* As in "250 us". */
enum { DURATION_MAX = 32 };
const char *show_duration(int64_t nanoseconds, char shown[DURATION_MAX]);
#define DURATION(nanoseconds) show_duration(nanoseconds, (char[DURATION_MAX]){0})

#endif
