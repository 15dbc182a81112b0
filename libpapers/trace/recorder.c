#include "recorder.h"

#include "driver/clock.h"
#include "libpapers/text/json.h"
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is whole JSON after each node's turn: a node writes over the tail, then restores it. */
#define HEAD "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"format\":\"" TRACE_FORMAT "\","
#define ORIGIN "\"origin_ns\":\""
#define TAIL "\n]}\n"

enum { WRITING_BYTE, RECORDING_BYTE };
enum { DEFAULT_LIMIT = 200000, LIMIT_MAX = 100000000, LANES = 256, FIRST_LANE = 1 << 30 };

struct recorder {
    char *summary_path;
    char box[64];
    int file;
    pid_t process;
    int rank;
    bool emulated;
    size_t limit;
    atomic_size_t count;
    struct recorder *next;
    struct traced_call calls[];
};

static pthread_mutex_t unfinished_lock = PTHREAD_MUTEX_INITIALIZER;
static struct recorder *unfinished;

static bool lock_byte(int file, int command, short type, int byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    int result;
    while ((result = fcntl(file, command, &lock)) != 0 && errno == EINTR)
        continue;
    return result == 0;
}

static bool is_only_recorder(int file)
{
    return lock_byte(file, F_OFD_SETLK, F_WRLCK, RECORDING_BYTE);
}

static int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static bool open_file(struct recorder *recorder, const char *path)
{
    int file = recorder->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || !lock_byte(file, F_OFD_SETLKW, F_WRLCK, WRITING_BYTE))
        return false;
    if (is_only_recorder(file) &&
        (ftruncate(file, 0) != 0 ||
         dprintf(file, HEAD "\"version\":%d," ORIGIN "%" PRId64 "\"},\"traceEvents\":[" TAIL,
                 TRACE_VERSION, wall_clock()) < 0))
        return false;

    /* In full, since the program may change its directory. */
    char whole_path[PATH_MAX];
    if (!realpath(path, whole_path) || asprintf(&recorder->summary_path, "%s.txt", whole_path) < 0)
        return false;
    return lock_byte(file, F_OFD_SETLK, F_RDLCK, RECORDING_BYTE) &&
           lock_byte(file, F_OFD_SETLK, F_UNLCK, WRITING_BYTE);
}

static void recorder_free(struct recorder *recorder)
{
    if (recorder && recorder->file >= 0)
        close(recorder->file);
    free(recorder ? recorder->summary_path : NULL);
    free(recorder);
}

bool recorder_start(struct recorder **started, char *problem, size_t capacity)
{
    *started = NULL;
    const char *path = getenv("PAPERS_TRACE");
    const char *wanted = getenv("PAPERS_TRACE_LIMIT");
    if (!path || !*path)
        return true;
    char *end = "";
    long limit = wanted && *wanted ? strtol(wanted, &end, 10) : DEFAULT_LIMIT;
    if (*end || limit < 1 || limit > LIMIT_MAX) {
        snprintf(problem, capacity, "PAPERS_TRACE_LIMIT is \"%.40s\", but must be from 1 to %d",
                 wanted, LIMIT_MAX);
        return false;
    }

    struct recorder *recorder = NULL;
    errno = ENOMEM;
    if ((size_t)limit < PTRDIFF_MAX / sizeof recorder->calls[0] - 1)
        recorder = calloc(1, sizeof *recorder + (size_t)limit * sizeof recorder->calls[0]);
    if (!recorder || !open_file(recorder, path)) {
        snprintf(problem, capacity, "cannot write the trace %s (PAPERS_TRACE): %m", path);
        recorder_free(recorder);
        return false;
    }
    recorder->limit = (size_t)limit;
    recorder->process = getpid();
    recorder->rank = -1;
    pthread_mutex_lock(&unfinished_lock);
    recorder->next = unfinished;
    unfinished = *started = recorder;
    pthread_mutex_unlock(&unfinished_lock);
    return true;
}

void recorder_identify(struct recorder *recorder, int rank, const char *box, bool emulated)
{
    recorder->rank = rank;
    recorder->emulated = emulated;
    snprintf(recorder->box, sizeof recorder->box, "%s", box);
}

void recorder_add(struct recorder *recorder, const struct traced_call *call)
{
    size_t index = atomic_fetch_add_explicit(&recorder->count, 1, memory_order_relaxed);
    if (index < recorder->limit)
        recorder->calls[index] = *call;
}

int recorder_thread(void)
{
    static _Thread_local int thread;
    if (!thread)
        thread = gettid();
    return thread;
}

/* What turns this node's times into times since the file's origin. */
static int64_t clock_shift(const struct recorder *recorder)
{
    char head[256] = "";
    const char *origin =
        pread(recorder->file, head, sizeof head - 1, 0) > 0 ? strstr(head, ORIGIN) : NULL;
    if (recorder->emulated || !origin)
        return 0;
    /* A pause between the readings makes the difference too small, so the largest is the best. */
    int64_t ahead = INT64_MIN;
    for (int attempt = 0; attempt < 8; attempt++) {
        int64_t wall = wall_clock();
        int64_t difference = wall - clock_now();
        ahead = difference > ahead ? difference : ahead;
    }
    return ahead - strtoll(origin + strlen(ORIGIN), NULL, 10);
}

/*
 * As microseconds, without printf's %f, which follows the locale. Perfetto 47 truncates a double to
 * nanoseconds, so without the last digit a call could begin 1 ns before the previous one ends.
 */
static void write_time(FILE *out, const char *key, int64_t nanoseconds)
{
    int64_t size = nanoseconds < 0 ? -nanoseconds : nanoseconds;
    fprintf(out, ",\"%s\":%s%" PRId64 ".%03d1", key, nanoseconds < 0 ? "-" : "", size / 1000,
            (int)(size % 1000));
}

/* The tracks for posted calls, which overlap as slices on one track may not. */
struct lanes {
    int count;
    int64_t busy_until[LANES];
};

static int take_lane(FILE *out, int rank, struct lanes *lanes, const struct traced_call *call)
{
    int lane = 0;
    while (lane < lanes->count && lane < LANES - 1 && lanes->busy_until[lane] > call->began)
        lane++;
    if (lane == lanes->count)
        fprintf(out,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"posted %d\"}}",
                rank + 1, FIRST_LANE + lane, ++lanes->count);
    lanes->busy_until[lane] = call->ended;
    return FIRST_LANE + lane;
}

static void write_call(FILE *out, int rank, struct lanes *lanes, const struct traced_call *call,
                       int64_t shift)
{
    int lane = call->thread ? call->thread : take_lane(out, rank, lanes, call);
    fprintf(out, ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d", call->name, rank + 1,
            lane);
    write_time(out, "ts", call->began + shift);
    write_time(out, "dur", call->ended - call->began);
    fprintf(out, ",\"args\":{\"bytes\":%" PRIu64, call->bytes);
    if (call->nodes > 0)
        fprintf(out, ",\"nodes\":%d,\"group\":\"%" PRIx64 "\"", call->nodes, call->group);
    if (!call->thread)
        write_time(out, "blocked_us", call->blocked);
    fputs("}}", out);
}

static void write_node(FILE *out, struct recorder *recorder, bool is_first)
{
    size_t count = atomic_load(&recorder->count);
    size_t kept = count < recorder->limit ? count : recorder->limit;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    fprintf(out,
            "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"rank %d\","
            "\"dropped\":%zu,\"timing\":\"%s\",\"host\":",
            is_first ? "" : ",", recorder->rank + 1, recorder->rank, count - kept,
            recorder->emulated ? "emulated" : "measured");
    json_write_string(out, host);
    fputs(",\"box\":", out);
    json_write_string(out, recorder->box);
    fputs("}}", out);

    int64_t shift = clock_shift(recorder);
    struct lanes lanes = {0};
    for (size_t i = 0; i < kept; i++)
        if (recorder->calls[i].name)
            write_call(out, recorder->rank, &lanes, &recorder->calls[i], shift);
    fputs(TAIL, out);
}

/* If the disk fills up, this node's calls are left out and the others' stay readable. */
static void append_node(struct recorder *recorder, FILE *file)
{
    off_t tail_at = lseek(recorder->file, -(off_t)strlen(TAIL), SEEK_END);
    char before_tail;
    if (tail_at < 1 || pread(recorder->file, &before_tail, 1, tail_at - 1) != 1)
        return;
    write_node(file, recorder, before_tail == '[');
    if (fflush(file) == 0 && !ferror(file))
        return;
    if (ftruncate(recorder->file, tail_at) == 0 && lseek(recorder->file, 0, SEEK_END) >= 0)
        dprintf(recorder->file, TAIL);
}

static void write_summary(const struct recorder *recorder, FILE *file)
{
    FILE *summary = fopen(recorder->summary_path, "we");
    if (!summary)
        return;
    struct trace trace = {0};
    rewind(file);
    if (trace_read(&trace, file) && trace_link(&trace))
        trace_summarise(&trace, summary);
    else
        fprintf(summary, "The trace cannot be read: %s\n", trace.problem);
    trace_free(&trace);
    fclose(summary);
}

static void write_out(struct recorder *recorder)
{
    if (recorder->rank < 0 || recorder->process != getpid() ||
        !lock_byte(recorder->file, F_OFD_SETLKW, F_WRLCK, WRITING_BYTE))
        return;
    int copy = fcntl(recorder->file, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "r+");
    if (file) {
        append_node(recorder, file);
        if (is_only_recorder(recorder->file))
            write_summary(recorder, file);
        fclose(file);
    }
    lock_byte(recorder->file, F_OFD_SETLK, F_UNLCK, RECORDING_BYTE);
    lock_byte(recorder->file, F_OFD_SETLK, F_UNLCK, WRITING_BYTE);
    recorder->rank = -1;
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder)
        return;
    pthread_mutex_lock(&unfinished_lock);
    struct recorder **place = &unfinished;
    while (*place && *place != recorder)
        place = &(*place)->next;
    *place = recorder->next;
    pthread_mutex_unlock(&unfinished_lock);
    write_out(recorder);
    recorder_free(recorder);
}

/* They are not freed, since other threads may still be running. */
__attribute__((destructor)) static void write_unfinished(void)
{
    if (pthread_mutex_trylock(&unfinished_lock) != 0)
        return;
    for (struct recorder *each = unfinished; each; each = each->next)
        write_out(each);
    pthread_mutex_unlock(&unfinished_lock);
}
