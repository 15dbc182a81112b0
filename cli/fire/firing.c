/* The rounds. Each node follows the timetable by its own view of the clock, and waits for nobody.
 */
#include "fire.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Each is cut down to fit a short period. */
#define FORK_AHEAD (20 * MILLISECOND)
#define RELEASE_AHEAD (3 * MILLISECOND)
#define START_TIME (5 * MILLISECOND) /* for a command to start undisturbed */

#define WATCH_PERIOD (100 * MILLISECOND)
#define EMULATED_STEP (250 * MICROSECOND)
#define CALM_TIME (500 * MILLISECOND)

struct firing {
    struct roster *roster;
    const struct action *action;
    struct forked_command waiting, running;
    int64_t fired;   /* rounds */
    int exit_status; /* of the latest command that failed */
};

/* A step gives 0, an exit status, or this if the round is off but the rest go on. */
enum { ROUND_OFF = -1 };

const char *show_duration(int64_t nanoseconds, char shown[DURATION_MAX])
{
    int64_t unit = nanoseconds >= SECOND        ? SECOND
                   : nanoseconds >= MILLISECOND ? MILLISECOND
                                                : MICROSECOND;
    snprintf(shown, DURATION_MAX, "%.15g %s", (double)nanoseconds / (double)unit,
             unit == SECOND        ? "s"
             : unit == MILLISECOND ? "ms"
                                   : "us");
    return shown;
}

static int64_t within_period(const struct firing *firing, int64_t span, int fraction)
{
    int64_t period = firing->roster->mine.terms.period;
    return period ? clock_min(span, period / fraction) : span;
}

static int64_t time_of(const struct greeting *mine, int64_t round)
{
    return mine->timetable.origin + (round - mine->timetable.first) * mine->terms.period;
}

/* Gives 0, ROUND_OFF or an exit status for a call on the job. */
static int checked(struct firing *firing, int status)
{
    if (status == 0)
        return 0;
    status = roster_fail(firing->roster, status);
    return status ? status : ROUND_OFF;
}

static int look(struct firing *firing)
{
    return checked(firing, papers_clock_status(firing->roster->job, &firing->roster->clock));
}

static int skip_to(struct firing *firing, int64_t next, const char *cause, const char *amount)
{
    struct roster *roster = firing->roster;
    int64_t first = roster->mine.next_round;
    char rounds[64];
    next = clock_min(next, roster->mine.terms.count);
    snprintf(rounds, sizeof rounds, next - first > 1 ? "s %" PRId64 " to %" PRId64 : " %" PRId64,
             first, next - 1);
    complain("rank %d skips round%s: %s%s", roster->rank, rounds, cause, amount);
    roster->mine.next_round = next;
    return ROUND_OFF;
}

static int skip(struct firing *firing, const char *cause, const char *amount)
{
    return skip_to(firing, firing->roster->mine.next_round + 1, cause, amount);
}

static int skip_late(struct firing *firing, int64_t lateness)
{
    const struct greeting *mine = &firing->roster->mine;
    int64_t missed = mine->terms.period ? lateness / mine->terms.period : 0;
    return skip_to(firing, mine->next_round + missed + 1, "it is late by ",
                   DURATION(lateness / MICROSECOND * MICROSECOND));
}

/* Deals with the running command, if it has ended. */
static int collect(struct firing *firing, bool wait)
{
    struct command_end end;
    int rank = firing->roster->rank;
    int64_t round = firing->running.round;
    if (!firing->running.process || !command_reap(&firing->running, wait, &end))
        return 0;
    if (end.error) {
        complain("cannot run %s: %s", firing->action->program, strerror(end.error));
        return EXIT_CANNOT_RUN;
    }
    if (end.lateness) {
        complain("rank %d skips round %" PRId64 ": its command is late by %s", rank, round,
                 DURATION(end.lateness / MICROSECOND * MICROSECOND));
        firing->fired--;
    } else if (end.wait_status) {
        firing->exit_status = exit_status_of(end.wait_status);
        if (firing->roster->mine.terms.period)
            complain("rank %d, round %" PRId64 ": the command ended with status %d", rank, round,
                     firing->exit_status);
    }
    return 0;
}

/* Emulated time could leap ahead of a running command, so beside one it is held to real time. */
static int sleep_until(struct firing *firing, int64_t time)
{
    struct roster *roster = firing->roster;
    while (papers_is_emulated(roster->job) && firing->running.process) {
        clock_sleep(EMULATED_STEP);
        int status = collect(firing, false);
        if (status || (status = look(firing)) != 0)
            return status;
        int64_t step = roster->clock.time + EMULATED_STEP;
        if (step >= time)
            break;
        if ((status = checked(firing, papers_sleep_until(roster->job, step))) != 0)
            return status;
    }
    return checked(firing, papers_sleep_until(roster->job, time));
}

/* Watches the others and the running command until `time`, and then looks at the clock. */
static int pass_time(struct firing *firing, int64_t time)
{
    struct roster *roster = firing->roster;
    struct timetable timetable = roster->mine.timetable;
    for (bool calm = true;; calm = time - roster->clock.time > CALM_TIME) {
        int status = collect(firing, false);
        if (status == 0)
            status = roster_watch(roster, calm);
        if (status)
            return status;
        if (!roster_is_ready(roster) || timetable.origin != roster->mine.timetable.origin)
            return ROUND_OFF;
        if ((status = look(firing)) != 0 || roster->clock.time >= time)
            return status;
        status = sleep_until(firing, clock_min(time, roster->clock.time + WATCH_PERIOD));
        if (status)
            return status;
    }
}

static int64_t local_time(const papers_t *job)
{
    return papers_is_emulated(job) ? llround(papers_time(job) * (double)SECOND) : clock_raw();
}

/* Sleeps through a pulse, or until someone asks the process to end. */
static int hold(papers_t *job, int64_t from, int64_t length)
{
    for (int64_t held = 0; held < length;) {
        held = clock_min(held + WATCH_PERIOD, length);
        int status = papers_sleep_until(job, from + held);
        sigset_t pending;
        if (status || (held < length && sigpending(&pending) == 0 &&
                       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))))
            return status;
    }
    return 0;
}

/* Signals wait, since a line keeps its level when its process ends. */
static int pulse(struct firing *firing, int64_t time, int64_t deadline, int64_t *lateness)
{
    const struct action *action = firing->action;
    papers_t *job = firing->roster->job;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int slept = papers_sleep_until(job, time), driven = 0;
    *lateness = local_time(job) - deadline;
    if (slept == 0 && *lateness <= action->tolerance) {
        driven = output_line_set(action->line, true);
        slept = driven ? 0 : hold(job, time + *lateness, action->pulse);
        driven = driven ? driven : output_line_set(action->line, false);
        /* The round has had its pulse, and must not be tried again. */
        firing->roster->mine.next_round += slept != 0;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return driven ? complain("%s", papers_strerror(driven)) : checked(firing, slept);
}

static void release(struct firing *firing, int64_t deadline)
{
    command_release(&firing->waiting, deadline);
    firing->running = firing->waiting;
    firing->waiting.process = 0;
}

/* Takes the round from its last look at the clock to its end. */
static int act(struct firing *firing, int64_t time)
{
    struct roster *roster = firing->roster;
    const struct action *action = firing->action;
    int64_t left = time - roster->clock.time;
    int64_t deadline = time - roster->clock.offset - llround((double)left * roster->clock.drift);
    int64_t lateness = 0;
    /* A child cannot see emulated time, so there it starts when told. */
    bool emulated = papers_is_emulated(roster->job);
    char line[48];
    snprintf(line, sizeof line, "%" PRId64 " %" PRId64 "\n", roster->mine.next_round, time);

    if (action->program && !emulated)
        release(firing, deadline);
    int status = 0;
    if (action->line) {
        status = pulse(firing, time, deadline, &lateness);
    } else if (!action->program || emulated) {
        status = sleep_until(firing, time);
        lateness = status ? 0 : local_time(roster->job) - deadline;
    }
    if (status)
        return status;
    if (lateness > action->tolerance)
        return skip_late(firing, lateness);

    firing->fired++;
    roster->mine.next_round++;
    if (!action->program)
        return fputs(line, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : 0;
    if (emulated) {
        release(firing, 0);
        return 0;
    }
    int64_t rest = deadline + within_period(firing, START_TIME, 4) - clock_raw();
    if (rest > 0)
        clock_sleep(rest);
    return 0;
}

static int fire_round(struct firing *firing)
{
    struct roster *roster = firing->roster;
    const struct action *action = firing->action;
    int64_t time = time_of(&roster->mine, roster->mine.next_round);
    int status = pass_time(firing, time - within_period(firing, FORK_AHEAD, 2));
    if (status)
        return status;
    if (roster->clock.time - time > action->tolerance)
        return skip_late(firing, roster->clock.time - time);
    if (action->program && !command_fork(&firing->waiting, action, roster, time))
        return skip(firing, "it cannot fork: ", strerror(errno));

    status = sleep_until(firing, time - within_period(firing, RELEASE_AHEAD, 4));
    if (status || (status = collect(firing, false)) != 0 || (status = look(firing)) != 0)
        return status;
    if (firing->running.process)
        return skip(firing, "the command of an earlier round has overrun", "");
    if (roster->clock.time - time > action->tolerance)
        return skip_late(firing, roster->clock.time - time);
    if (roster->clock.error > action->tolerance)
        return skip(firing, "its clock may be off by more than --tolerance: ",
                    DURATION(roster->clock.error));
    return act(firing, time);
}

int fire_rounds(struct roster *roster, const struct action *action)
{
    struct firing firing = {.roster = roster, .action = action};
    int status = 0;
    while (status <= 0 && roster->mine.next_round < roster->mine.terms.count) {
        status = roster_is_ready(roster) ? fire_round(&firing) : roster_await(roster);
        command_cancel(&firing.waiting);
    }
    /* A node that fails does not close, so that the others see a death and not an end. */
    if (status <= 0) {
        status = collect(&firing, true);
        roster_close(roster);
    }
    if (status > 0)
        return status;
    return firing.exit_status ? firing.exit_status : firing.fired > 0 ? 0 : EXIT_FAILURE;
}
