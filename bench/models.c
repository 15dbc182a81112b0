/*
 * What the programming models cost, beside the primitives that they are made of.
 *
 *     papers run [--box BOX] -n 2 build/bench/models [CALLS]
 *
 * Rank 0 makes the calls while the others wait at a barrier, taking signals. Each figure is the
 * median, over several batches of CALLS, of the mean time of a call.
 */
#include "examples/example.h"

#include <papers_models.h>
#include <stdbool.h>

enum { BATCHES = 5, PING = 1, PONG = 2 };

static papers_t *job;
static papers_cells_t *cells;
static papers_shared_t *shared;
static papers_mailbox_t *mailbox;
static papers_loop_t *loop;
static papers_lock_t *lock;
static papers_queue_t *queue;
static papers_group_lock_t *group_lock;
static int64_t data[8];

static void poll_signals(void)
{
    must(papers_signal_poll(job, NULL));
}

static void send_signal(void)
{
    must(papers_signal(job, 0, 0));
    poll_signals();
}

static void fetch_add(void)
{
    must(papers_fetch_add(cells, 0, 1, data));
}

static void read_shared(void)
{
    must(papers_shared_read(shared, 0, data, sizeof *data));
}

static void write_shared(void)
{
    must(papers_shared_write(shared, 0, data, sizeof *data));
}

/* A signal leaves out its value's leading zeros, and this one has none. */
static void write_wide(void)
{
    must(papers_shared_write(shared, 0, &(int64_t){INT64_MAX}, sizeof(int64_t)));
}

static void write_long(void)
{
    must(papers_shared_write(shared, 0, data, sizeof data));
}

static void ask(void)
{
    must(papers_send_active(mailbox, papers_size(job) - 1, PING, data, sizeof *data));
    must(papers_receive(mailbox, PAPERS_ANY, PONG, data, sizeof data, NULL));
}

static void claim_chunk(void)
{
    size_t first, end;
    must(papers_loop_next(loop, &first, &end));
}

static void use_lock(void)
{
    must(papers_lock_acquire(lock));
    must(papers_lock_release(lock));
}

static void use_queue(void)
{
    must(papers_queue_put(queue, 0));
    must(papers_queue_get(queue, data));
}

static void use_group_lock(void)
{
    must(papers_group_lock_join(group_lock));
    must(papers_group_lock_barrier(group_lock));
    must(papers_group_lock_leave(group_lock));
}

static const struct row {
    const char *name;
    void (*call)(void);
    bool primitive;                 /* the rows below are compared with it */
    double shm_target, link_target; /* microseconds, or 0 */
} rows[] = {{"poll", poll_signals, true, 0, 0},
            {"shared read, 8 bytes", read_shared, false, 0.02, 0.2},
            {"signal", send_signal, true, 0, 0},
            {"shared write, 8 bytes of 0", write_shared, false, 0, 30},
            {"shared write, 8 bytes, all used", write_wide, false, 0, 30},
            {"shared write, 64 bytes", write_long, false, 0, 0},
            {"active message and reply", ask, false, 0, 0},
            {"Fetch&Add", fetch_add, true, 0, 0},
            {"loop: next", claim_chunk, false, 0, 0},
            {"lock: acquire, release", use_lock, false, 0, 0},
            {"queue: put, get", use_queue, false, 0, 0},
            {"group lock: join, barrier, leave", use_group_lock, false, 0, 0}};

static void answer(papers_mailbox_t *own, const papers_envelope_t *envelope, const void *question,
                   void *context)
{
    (void)context;
    must(papers_send(own, envelope->sender, PONG, question, envelope->size));
}

static void ignore(const papers_signal_t *signal, void *context)
{
    (void)signal;
    (void)context;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double microseconds_for(void (*call)(void), long calls)
{
    double means[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = papers_time(job);
        for (long i = 0; i < calls; i++)
            call();
        means[batch] = (papers_time(job) - start) * 1e6 / (double)calls;
    }
    qsort(means, BATCHES, sizeof *means, compare);
    return means[BATCHES / 2];
}

static void print_table(long calls)
{
    bool emulated = papers_is_emulated(job);
    printf("Models on %s, %d nodes (%s)\n", papers_box(job), papers_size(job),
           emulated ? "emulated" : "measured");
    const struct row *primitive = rows;
    double primitive_time = 0;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        double time = microseconds_for(row->call, calls);
        printf("%-34s %9.4f us", row->name, time);
        if (row->primitive) {
            primitive = row;
            primitive_time = time;
        } else if (primitive_time > 0) {
            printf(" %6.2f x %s", time / primitive_time, primitive->name);
        }
        double target = emulated ? row->link_target : row->shm_target;
        if (target > 0)
            printf("; target %g us: %s", target, time <= target ? "met" : "MISSED");
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    must(papers_open(&job, NULL));
    long calls = number_argument(argc, argv, 1, papers_is_emulated(job) ? 4 : 20000, 100000000);
    must(papers_signal_handle(job, 0, 0, ignore, NULL));
    must(papers_cells_alloc(job, 1, &cells));
    must(papers_shared_alloc(job, sizeof data, &shared));
    must(papers_mailbox_alloc(job, answer, NULL, &mailbox));
    must(papers_loop_alloc(job, SIZE_MAX, 1, &loop));
    must(papers_lock_alloc(job, &lock));
    must(papers_queue_alloc(job, 8, &queue));
    must(papers_group_lock_alloc(job, &group_lock));

    if (papers_rank(job) == 0)
        print_table(calls);
    must(papers_barrier(job));

    must(papers_group_lock_free(group_lock));
    must(papers_queue_free(queue));
    must(papers_lock_free(lock));
    must(papers_loop_free(loop));
    must(papers_mailbox_free(mailbox));
    must(papers_shared_free(shared));
    papers_close(job);
    return 0;
}
