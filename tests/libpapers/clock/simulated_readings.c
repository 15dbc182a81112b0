/* The clock's estimate, fed with seeded readings from modelled ports and crystals. */
#include "driver/os/clock.h"
#include "libpapers/clock_estimate.h"
#include "tests/tap.h"

#include <math.h>
#include <stdlib.h>

enum { NODES = 4, SEEDS = 10 };
#define MINUTE 60e9

/* Nanoseconds. The box is sampled in a window, which a reading overhangs on both sides. */
struct port {
    const char *name;
    double window, window_jitter; /* the instant falls anywhere in it */
    double before, after;
    double box_error; /* a child box's, which it states */
    double cost;      /* of a whole reading */
    double outliers;  /* the share that a preemption stretches by up to 5 ms */
};

static const struct port pi4 = {"Pi 4", 60, 40, 20, 20, 0, 15e3, 0.02},
                         pi5 = {"Pi 5", 1000, 1000, 0, 0, 0, 25e3, 0.02},
                         child = {"Pi 4 on a child box", 60, 40, 20, 20, 200, 15e3, 0.02},
                         usb = {"USB", 10e3, 40e3, 10e3, 15e3, 0, 125e3, 0.1};

static unsigned short seed[3];

static double uniform(double low, double high)
{
    return low + (high - low) * erand48(seed);
}

/* Off by up to 50 ppm, and swinging by 2 ppm with the temperature, at up to 0.4 ppm a second. */
struct crystal {
    int64_t start;
    double rate, period, phase;
};

static struct crystal new_crystal(void)
{
    return (struct crystal){(int64_t)uniform(0, 3e16), uniform(-50e-6, 50e-6), uniform(32e9, 90e9),
                            uniform(0, 2 * M_PI)};
}

static int64_t shown_by(const struct crystal *crystal, double time)
{
    double speed = 2 * M_PI / crystal->period;
    return crystal->start +
           llround(time * (1 + crystal->rate) + 2e-6 / speed * sin(speed * time + crystal->phase));
}

struct node {
    const struct port *port;
    struct crystal crystal;
    struct clock_estimate estimate;
    double busy_until;
    long readings;
};

static void take_burst(struct node *node, const struct crystal *box, double time)
{
    const struct port *port = node->port;
    time = fmax(time, node->busy_until);
    for (bool ended = false; !ended; node->readings++) {
        double window = port->window + uniform(0, port->window_jitter);
        double delay = uniform(0, 1) < port->outliers ? uniform(0, 5e6) : 0;
        double instant =
            time + port->before + uniform(0, window) + (uniform(0, 1) < 0.3 ? delay : 0);
        double end = time + port->before + window + delay + port->after;
        struct clock_reading reading = {.box_ns = shown_by(box, instant) +
                                                  llround(port->box_error * sin(time / 1e9)),
                                        .error = llround(port->box_error),
                                        .earliest = shown_by(&node->crystal, time) - 1,
                                        .latest = shown_by(&node->crystal, end) + 1};
        ended = clock_estimate_add(&node->estimate, &reading);
        time = end + port->cost;
    }
    node->busy_until = time;
}

struct outcome {
    double spread, error; /* the worst between two nodes, and the worst that one stated */
    long breaches;        /* of a stated bound */
    long readings;
};

/* Each node does as papers_clock() does when nothing else takes readings, which is the worst. */
static void run_minute(const struct port *const ports[2], double step, struct outcome *outcome)
{
    struct crystal box = new_crystal();
    struct node nodes[NODES];
    for (int i = 0; i < NODES; i++)
        nodes[i] = (struct node){.port = ports[i % 2], .crystal = new_crystal()};
    for (double time = 0; time < MINUTE;) {
        double least = INFINITY, most = -INFINITY;
        for (struct node *node = nodes; node < nodes + NODES; node++) {
            int64_t local = shown_by(&node->crystal, time);
            if (!node->estimate.known || local >= node->estimate.stale_at)
                take_burst(node, &box, time);
            papers_clock_status_t status = clock_estimate_at(&node->estimate, local);
            double off = (double)(status.time - shown_by(&box, time));
            double drift = (double)(shown_by(&box, time + 1e8) - shown_by(&box, time - 1e8)) /
                               (double)(shown_by(&node->crystal, time + 1e8) -
                                        shown_by(&node->crystal, time - 1e8)) -
                           1;
            outcome->breaches += fabs(off) > (double)status.error + 1;
            outcome->breaches += fabs(drift - status.drift) > status.drift_error + 1e-6;
            outcome->breaches += node->estimate.restarted;
            outcome->error = fmax(outcome->error, (double)status.error);
            least = fmin(least, off);
            most = fmax(most, off);
        }
        outcome->spread = fmax(outcome->spread, most - least);
        for (int i = 0; i < NODES; i++)
            time = fmax(time, nodes[i].busy_until);
        time += uniform(0, 2 * step);
    }
    for (int i = 0; i < NODES; i++)
        outcome->readings += nodes[i].readings;
}

static void check_rig(const struct port *one, const struct port *other, double limit)
{
    struct outcome outcome = {0};
    for (int i = 0; i < SEEDS; i++) {
        seed[0] = seed[1] = seed[2] = (unsigned short)i;
        run_minute((const struct port *[]){one, other}, i % 2 ? 5e6 : 3e9, &outcome);
    }
    check(outcome.spread < limit, "%s and %s agree within %g us: %.2f", one->name, other->name,
          limit / 1e3, outcome.spread / 1e3);
    check(outcome.breaches == 0, "and keep within their stated errors, at most %.2f us",
          outcome.error / 1e3);
    double rate = (double)outcome.readings / (SEEDS * NODES * MINUTE / 1e9);
    check(rate * fmax(one->cost, other->cost) < 5e6,
          "and spend under 0.5%% of their time on %.0f readings a second", rate);
}

static void check_jump(const char *cause, int64_t step, double rate)
{
    struct crystal box = new_crystal();
    struct node node = {.port = &pi4, .crystal = new_crystal()};
    double time = 0;
    for (int i = 0; i < 100; i++) {
        time = i * 1e8;
        if (i == 96) {
            box.start += step - llround(time * rate);
            box.rate += rate;
        }
        take_burst(&node, &box, time);
    }
    time += 5e7;
    int64_t off = clock_estimate_at(&node.estimate, shown_by(&node.crystal, time)).time -
                  shown_by(&box, time);
    if (step < 0)
        check(node.estimate.restarted, "it notices %s", cause);
    else
        check(llabs(off) < 300 && !node.estimate.restarted, "it recovers from %s: off by %lld ns",
              cause, (long long)off);
}

int main(void)
{
    check_rig(&pi4, &pi4, 1e3);
    check_rig(&pi5, &pi5, 1e3);
    check_rig(&pi4, &pi5, 1e3);
    check_rig(&pi4, &child, 1e3);
    check_rig(&usb, &usb, 40e3);
    check_jump("an hour's suspension", 3600 * SECOND, 0);
    check_jump("a sudden 20 ppm", 0, 20e-6);
    check_jump("a box that was reset", -9 * SECOND, 0);
    return done_testing();
}
