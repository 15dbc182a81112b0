/* papers clock: each node's view of the common clock, and a reference clock for chrony. */
#include "meeting.h"
#include "objection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define MEASURING_TIME (1 * SECOND)
#define FEED_PERIOD (250 * MILLISECOND)

static const char help[] =
    "Usage: papers clock [OPTION...]\n"
    "Follows the job's common clock for a second. Rank 0 then prints each node's offset and\n"
    "drift from it, the bound on its error, and how far its system time is ahead of rank 0's.\n\n"
    "  --chrony SOCKET  then keep feeding rank 0's system time to the chronyd that has\n"
    "                  \"refclock SOCK SOCKET\"; nodes without it keep serving the "
    "others\n" MEETING_HELP "\nExamples:\n"
    "  papers run -n 4 papers clock\n"
    "  papers clock --chrony /run/chrony/papers.sock\n";

struct view {
    papers_clock_status_t clock;
    int64_t epoch; /* the system time less the common clock */
};

/* The datagram of chrony's SOCK driver. */
struct chrony_sample {
    struct timeval system_time;
    double offset; /* the true time less that, in seconds */
    int pulse, leap, padding, magic;
};
enum { CHRONY_MAGIC = 0x534f434b };

struct feed {
    struct sockaddr_un address;
    int socket; /* -1 if this node does not feed */
    bool failing;
};

static bool feed_connect(const struct feed *feed)
{
    return connect(feed->socket, (const struct sockaddr *)&feed->address, sizeof feed->address) ==
           0;
}

static void feed_open(struct feed *feed, const char *path, struct objection *objection)
{
    size_t room = sizeof feed->address.sun_path;
    feed->address.sun_family = AF_UNIX;
    if (!path || (size_t)snprintf(feed->address.sun_path, room, "%s", path) >= room) {
        object(objection, EXIT_USAGE, "--chrony takes a path of 1 to %zu bytes", room - 1);
        return;
    }
    feed->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (feed->socket < 0 || !feed_connect(feed))
        object(objection, EXIT_FAILURE, "cannot reach chronyd at %s: %s; %s", path, strerror(errno),
               errno == EACCES ? "its socket is for root"
                               : "start it with \"refclock SOCK\" and that path");
}

/* It connects each time, since a chronyd that restarts makes a new socket. */
static void feed_send(struct feed *feed, const struct view *view, int64_t true_epoch)
{
    int64_t system_time = view->clock.time + view->epoch;
    struct chrony_sample sample = {
        .system_time = {(time_t)(system_time / SECOND),
                        (suseconds_t)(system_time % SECOND / MICROSECOND)},
        .offset = (double)(true_epoch - view->epoch) / (double)SECOND,
        .magic = CHRONY_MAGIC};
    bool sent = feed_connect(feed) && send(feed->socket, &sample, sizeof sample, 0) >= 0;
    if (!sent && !feed->failing)
        complain("cannot feed chronyd at %s, and will keep trying: %m", feed->address.sun_path);
    feed->failing = !sent;
}

/* The system time is read between two looks at the clock. The closest pair counts. */
static int take_view(papers_t *job, struct view *view)
{
    enum { TRIES = 8 };
    int64_t least = INT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        papers_clock_status_t before;
        int64_t after = 0;
        int status = papers_clock_status(job, &before);
        int64_t system_time = clock_read(CLOCK_REALTIME);
        if (status || (status = papers_clock(job, &after)) != 0)
            return status;
        if (after - before.time < least) {
            least = after - before.time;
            *view = (struct view){before, system_time - before.time - least / 2};
        }
    }
    return 0;
}

/* Collective. All look at one instant, `span` after the last has come. */
static int view_together(papers_t *job, int64_t span, struct view *view)
{
    int64_t now = 0;
    int status = papers_clock(job, &now);
    if (status == 0)
        status = papers_reduce_one(job, &now, PAPERS_MAX);
    if (status == 0)
        status = papers_sleep_until(job, now + span);
    return status ? status : take_view(job, view);
}

static void print_views(papers_t *job, const struct view *views)
{
    printf("The clock of the box %s (%s)\n", papers_box(job),
           papers_is_emulated(job) ? "emulated" : "measured");
    printf("%4s %22s %11s %10s %11s %16s\n", "rank", "offset (s)", "drift (ppm)", "+- (ppm)",
           "error (us)", "system time (us)");
    for (int rank = 0; rank < papers_size(job); rank++) {
        const papers_clock_status_t *clock = &views[rank].clock;
        printf("%4d %+22.9f %+11.3f %10.3f %11.3f", rank, (double)clock->offset / 1e9,
               clock->drift * 1e6, clock->drift_error * 1e6, (double)clock->error / 1e3);
        if (papers_is_emulated(job))
            printf(" %16s\n", "-");
        else
            printf(" %+16.3f\n", (double)(views[rank].epoch - views[0].epoch) / 1e3);
    }
    fflush(stdout);
}

static int show_views(papers_t *job)
{
    struct view mine, *views = calloc((size_t)papers_size(job), sizeof *views);
    int status = views ? view_together(job, MEASURING_TIME, &mine) : fault_no_memory();
    if (status == 0)
        status = papers_gather(job, &mine, views, sizeof mine, PAPERS_BYTE);
    if (status == 0 && papers_rank(job) == 0)
        print_views(job, views);
    free(views);
    return status;
}

static int keep_feeding(papers_t *job, struct feed *feed)
{
    int wanted = 0;
    int status = papers_any(job, feed->socket >= 0, &wanted);
    while (status == 0 && wanted) {
        struct view view = {0};
        status = view_together(job, FEED_PERIOD, &view);
        int64_t true_epoch = view.epoch;
        if (status == 0)
            status = papers_bcast_one(job, &true_epoch, 0);
        if (status == 0 && feed->socket >= 0)
            feed_send(feed, &view, true_epoch);
    }
    return status;
}

static int follow(papers_t *job, const struct objection *mine, struct feed *feed)
{
    struct objection *all = calloc((size_t)papers_size(job), sizeof *all);
    int status = all ? papers_gather(job, mine, all, sizeof *mine, PAPERS_BYTE) : fault_no_memory();
    int exit_status = status ? 0 : objections_report(all, sizeof *all, papers_size(job));
    free(all);
    if (exit_status)
        return exit_status;
    if (status == 0)
        status = show_views(job);
    if (status == 0)
        status = keep_feeding(job, feed);
    return status ? complain("%s", papers_strerror(status)) : EXIT_SUCCESS;
}

static int show_clock(int argc, char **argv)
{
    static const struct option known[] = {
        MEETING_OPTIONS, {"chrony", required_argument, NULL, 'c'}, {0}};
    papers_options_t options = PAPERS_OPTIONS_INIT;
    struct objection objection = {0};
    struct feed feed = {.socket = -1};
    const char *path = NULL;
    char problem[VALUE_PROBLEM_MAX];
    for (int option; (option = next_option(argc, argv, MEETING_LETTERS, known)) != -1;) {
        if (option == 'c')
            path = optarg;
        else if (!meeting_option(option, &options, problem))
            usage_error("%s", problem);
    }
    refuse_operands(argc, argv);
    if (path && value_box_is(options.box, "emu"))
        object(&objection, EXIT_USAGE, "emulated time cannot set a real clock: leave out --chrony");
    else if (path)
        feed_open(&feed, value_trim(path), &objection);
    if (objection.exit_status)
        return objection_tell(options, &objection, sizeof objection);

    papers_t *job = meeting_is_arranged(&options) ? meeting_join(options) : NULL;
    int status = job ? follow(job, &objection, &feed) : EXIT_FAILURE;
    papers_close(job);
    return status;
}

const struct command clock_command = {"clock", "show the nodes' clocks, and feed chrony", help,
                                      show_clock};
