/* Round trips on a port: the clock rates that the link settles on, and its errors. */
#include "examine.h"

#include "driver/box/link/link.h"
#include "wording.h"

#include <string.h>

/* A cable of 3 m runs at about half speed, so beyond this something is amiss. */
enum { SLOW_FACTOR = 4 };

static void report_rates(const struct link_report *report)
{
    struct link_settings settings = {0};
    unsigned least_ns = link_read_settings(&settings) == 0 ? settings.least_period_ns : 0;
    unsigned up_best = least_ns > LINK_UP_PERIOD_NS ? least_ns : LINK_UP_PERIOD_NS;
    unsigned down_best = least_ns > LINK_DOWN_PERIOD_NS ? least_ns : LINK_DOWN_PERIOD_NS;
    bool slow = report->up_period_ns > SLOW_FACTOR * up_best ||
                report->down_period_ns > SLOW_FACTOR * down_best;

    say(slow ? NOTE : SOUND, "the link clocks at up to %.3g MHz to the box, and %.3g MHz back",
        1e3 / report->up_period_ns, 1e3 / report->down_period_ns);
    if (slow)
        say(CURE, "that works, but a short cable with all its grounds takes %.3g and %.3g",
            1e3 / up_best, 1e3 / down_best);
}

static const char *cure_for(const struct link_port *port, int status)
{
    if (status && strstr(papers_strerror(status), "link version"))
        return "update the box over USB with `papers flash`, or update this library";
    return port->packets ? "try a shorter USB cable, and a port that is not on a hub"
                         : "join all the grounds, shorten the cable, and move it from noise";
}

bool examine_rates(struct link_port *port, int rounds, bool emulated)
{
    struct link_report report = {0};
    int status = link_probe(port, (unsigned)rounds, &report);
    double microseconds = (double)report.elapsed_ns / MICROSECOND / rounds;

    if (status == 0 && !port->packets)
        report_rates(&report);
    if (status)
        say(FAULT, "%s", papers_strerror(status));
    else if (report.retries) /* USB mends its own errors, so there a retry only shows a delay */
        say(port->packets ? NOTE : FAULT, "%u error%s in %d round trip%s; each cost a retry",
            report.retries, plural(report.retries), rounds, plural(rounds));
    else
        say(SOUND, "no error in %d round trip%s, of %.0f %sus on average", rounds, plural(rounds),
            microseconds, emulated ? "emulated " : "");
    if (status || report.retries)
        say(CURE, "%s", cure_for(port, status));
    return status == 0;
}
