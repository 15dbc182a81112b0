/* The monitor's figures, from samples of a job whose every moment is known. */
#include "cli/bringup/activity.h"
#include "tests/tap.h"

#include <math.h>
#include <string.h>

enum { NODES = 4 };

static struct panel panel = {.name = "job", .row_count = NODES};
static struct activity activity;
static int64_t now;

/* In each tenth of a second, the others wait for `late` for three quarters of the time. */
static void run(double seconds, int late, uint32_t calls_a_round)
{
    for (int sample = 0; sample < seconds * 200; sample++, now += 5 * MILLISECOND) {
        bool waiting = late >= 0 && sample % 20 >= 5;
        for (int i = 0; i < NODES; i++) {
            struct row *row = &panel.rows[i];
            row->led = waiting && i != late ? LED_RED : LED_GREEN;
            row->is_awaited = waiting && i == late;
            row->calls += sample % 20 == 10 ? calls_a_round : 0;
        }
        activity_sample(&panel, now);
    }
    activity_of(&panel, &activity);
}

static void expect(const char *name, const char *summary)
{
    check(strcmp(activity.summary, summary) == 0, "%s: %s", name, activity.summary);
}

int main(void)
{
    activity_set_window(3 * SECOND);
    for (int i = 0; i < NODES; i++) {
        snprintf(panel.rows[i].name, sizeof panel.rows[i].name, "rank %d", i);
        panel.rows[i].calls = UINT32_MAX - 5;
    }
    run(2, 2, 1);
    expect("counts that wrap", "10 calls/s; 56% of the time waiting; slowest: rank 2");
    check(fabs(activity.rows[0].waiting - 0.75) < 0.01 && activity.rows[2].waiting == 0 &&
              fabs(activity.rows[2].awaited - 0.75) < 0.01 && activity.rows[0].awaited == 0,
          "each node has its own shares");
    run(4, 1, 100000);
    check(activity.slowest == 1 && activity.rows[2].awaited == 0, "the past is forgotten");

    panel.takes_every_core = true;
    run(4, 1, 100000);
    check(strstr(activity.summary, "M calls/s") && strstr(activity.summary, "spare core") &&
              activity.slowest < 0 && isnan(activity.rows[0].waiting),
          "a node is not blamed for the monitor's own use of its core");
    run(4, -1, 0);
    expect("a job that computes", "0 calls/s; 0% of the time waiting; slowest: none");
    panel.rows[0].calls -= 1000;
    run(1, -1, 0);
    expect("a count that starts again", "0 calls/s; 0% of the time waiting; slowest: none");

    activity_forget(now + 1);
    activity_of(&panel, &activity);
    expect("a job that has gone", "");
    return done_testing();
}
