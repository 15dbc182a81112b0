#include "export.h"

#include "driver/os/clock.h"
#include "journal.h"
#include "json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"format\":\"" TRACE_FORMAT "\","
#define ORIGIN "\"origin_ns\":\""
#define TAIL "\n]}\n"

enum { LANES = 256, FIRST_LANE = 1 << 30 };

int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Leaves the offset before the tail. The head is never cut off, since it ties the journals in. */
static bool write_frame(int file, int64_t origin)
{
    char text[256];
    int length = snprintf(text, sizeof text,
                          HEAD "\"version\":%d," ORIGIN "%" PRId64 "\"},\"traceEvents\":[" TAIL,
                          TRACE_VERSION, origin);
    return pwrite(file, text, (size_t)length, 0) == length && ftruncate(file, length) == 0 &&
           lseek(file, -(off_t)strlen(TAIL), SEEK_END) >= 0;
}

void export_empty(int file, const char *summary)
{
    write_frame(file, wall_clock());
    FILE *out = fopen(summary, "we");
    if (!out)
        return;
    fputs("The job is running, or was stopped: `papers trace` brings its trace up to date.\n", out);
    fclose(out);
}

int64_t export_origin(int file)
{
    char head[256] = "";
    const char *origin = pread(file, head, sizeof head - 1, 0) > 0 ? strstr(head, ORIGIN) : NULL;
    return origin ? strtoll(origin + strlen(ORIGIN), NULL, 10) : -1;
}

/*
 * As microseconds, without printf's %f, which follows the locale. Perfetto 47 truncates a double to
 * nanoseconds, so without the last digit a call could begin 1 ns before the previous one ends.
 * Gives the value that a reader will get.
 */
static double write_time(FILE *out, const char *key, int64_t nanoseconds)
{
    int64_t size = nanoseconds < 0 ? -nanoseconds : nanoseconds;
    fprintf(out, ",\"%s\":%s%" PRId64 ".%03d1", key, nanoseconds < 0 ? "-" : "", size / 1000,
            (int)(size % 1000));
    return ((double)size * 10 + 1) / (nanoseconds < 0 ? -1e4 : 1e4);
}

struct node_writer {
    struct export *export;
    int rank;
    int64_t shift;
    /* The tracks for posted calls, which overlap as slices on one track may not. */
    int lanes;
    int64_t busy_until[LANES];
};

static int take_lane(struct node_writer *node, int64_t from, int64_t until)
{
    int lane = 0;
    while (lane < node->lanes && lane < LANES - 1 && node->busy_until[lane] > from)
        lane++;
    if (lane == node->lanes)
        fprintf(node->export->out,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"posted %d\"}}",
                node->rank + 1, FIRST_LANE + lane, ++node->lanes);
    node->busy_until[lane] = until;
    return FIRST_LANE + lane;
}

static void write_success(FILE *out, const struct traced_call *call, struct trace_event *event)
{
    event->duration = write_time(out, "dur", call->ended - call->began);
    event->bytes = call->bytes;
    event->nodes = call->nodes;
    event->group = call->group;
    fprintf(out, ",\"args\":{\"bytes\":%" PRIu64, call->bytes);
    if (call->nodes > 0)
        fprintf(out, ",\"nodes\":%d,\"group\":\"%" PRIx64 "\"", call->nodes, call->group);
    if (event->posted)
        event->blocked = write_time(out, "blocked_us", call->blocked);
    fputs("}}", out);
}

static void write_entry(struct node_writer *node, struct journal_entry *entry)
{
    FILE *out = node->export->out;
    const struct traced_call *call = &entry->call;
    int state = entry->state;
    if (state < ENTRY_UNFINISHED)
        return;
    struct trace_event event = {
        .rank = node->rank, .thread = call->thread, .posted = !call->thread};
    if (event.posted)
        event.thread =
            take_lane(node, call->began, state == ENTRY_UNFINISHED ? INT64_MAX : call->ended);
    entry->name[sizeof entry->name - 1] = '\0';
    fprintf(out, ",\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d",
            state == ENTRY_SUCCEEDED ? 'X' : 'B', entry->name, node->rank + 1, event.thread);
    event.began = write_time(out, "ts", call->began + node->shift);
    if (state == ENTRY_SUCCEEDED) {
        write_success(out, call, &event);
        trace_add_event(&node->export->trace, &event, entry->name);
        return;
    }
    fprintf(out, ",\"args\":{\"outcome\":\"%s\"}}",
            state == ENTRY_FAILED ? "failed" : "unfinished");
    if (state == ENTRY_FAILED) {
        fprintf(out, ",\n{\"ph\":\"E\",\"pid\":%d,\"tid\":%d", node->rank + 1, event.thread);
        write_time(out, "ts", call->ended + node->shift);
        putc('}', out);
    }
    trace_add_stop(&node->export->trace, &event, entry->name, state == ENTRY_FAILED);
}

static void write_heading(struct export *export, struct journal *journal, uint64_t dropped)
{
    journal->host[sizeof journal->host - 1] = journal->box[sizeof journal->box - 1] = '\0';
    fprintf(export->out,
            "\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"rank %d\","
            "\"dropped\":%" PRIu64 ",\"timing\":\"%s\",\"host\":",
            journal->rank + 1, journal->rank, dropped, journal->emulated ? "emulated" : "measured");
    json_write_string(export->out, journal->host);
    fputs(",\"box\":", export->out);
    json_write_string(export->out, journal->box);
    fputs("}}", export->out);
    trace_add_node(&export->trace, journal->rank, journal->host, journal->box, journal->emulated,
                   (double)dropped);
}

static void write_node(struct export *export, struct journal *journal, FILE *in)
{
    fseeko(in, 0, SEEK_END);
    uint64_t room = ((uint64_t)ftello(in) - sizeof *journal) / sizeof *journal->entries;
    uint64_t count = journal->count, kept = count < room ? count : room;
    write_heading(export, journal, count - kept);

    struct node_writer node = {.export = export, .rank = journal->rank, .shift = journal->shift};
    struct journal_entry entry;
    fseeko(in, sizeof *journal, SEEK_SET);
    for (uint64_t i = 0; i < kept && fread(&entry, sizeof entry, 1, in) == 1; i++)
        write_entry(&node, &entry);
    write_entry(&node, &journal->late_failure);
    for (int slot = 0; slot < JOURNAL_SLOTS; slot++)
        write_entry(&node, &journal->slots[slot]);
}

void export_start(struct export *export, int file)
{
    *export = (struct export){.file = file, .origin = export_origin(file)};
}

static bool make_way_for_node(struct export *export)
{
    if (export->out)
        return putc(',', export->out) != EOF;
    int copy =
        write_frame(export->file, export->origin) ? fcntl(export->file, F_DUPFD_CLOEXEC, 0) : -1;
    export->out = copy < 0 ? NULL : fdopen(copy, "w");
    if (copy >= 0 && !export->out)
        close(copy);
    return export->out;
}

void export_journal(struct export *export, const char *path)
{
    struct journal journal;
    FILE *in = fopen(path, "re");
    if (!in) {
        export->error = errno;
        return;
    }
    if (fread(&journal, sizeof journal, 1, in) == 1 && journal.origin == export->origin &&
        memcmp(journal.magic, JOURNAL_MAGIC, sizeof journal.magic) == 0) {
        if (make_way_for_node(export))
            write_node(export, &journal, in);
        else
            export->error = errno;
    }
    fclose(in);
}

static void write_summary(struct export *export, const char *path)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return;
    if (export->error)
        fprintf(out, "The trace cannot be written: %s. `papers trace` will try again.\n",
                strerror(export->error));
    else if (*export->trace.problem || !trace_link(&export->trace))
        fprintf(out, "There is no summary: %s\n", export->trace.problem);
    else
        trace_summarise(&export->trace, out);
    fclose(out);
}

int export_finish(struct export *export, const char *summary)
{
    if (!export->out)
        return export->error;
    fputs(TAIL, export->out);
    bool failed = ferror(export->out);
    if (fclose(export->out) != 0 || failed) {
        export->error = errno ? errno : EIO;
        write_frame(export->file, export->origin);
    }
    write_summary(export, summary);
    trace_free(&export->trace);
    return export->error;
}
