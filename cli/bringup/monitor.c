/* papers monitor: the box's front and its counters, live. */
#include "cli/command.h"
#include "screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: papers monitor [--box BOX] [--job NAME] [--interval TIME] [--once]\n"
    "Shows a box's front, live: who is running, who waits and for whom, the share of time spent\n"
    "waiting, calls a second, and the slowest node.\n"
    "Green is running, red waiting, orange stopped or asleep, purple dead, and dark no program.\n"
    "It may run beside a job. Into a file or a pipe it prints each change as plain text.\n\n"
    "  --box BOX           the box to watch (default: $PAPERS_BOX, else all in reach)\n"
    "  --job NAME          on shm, mpi and emu, the job to watch (default: $PAPERS_JOB, else all)\n"
    "  --interval TIME     the time between two looks (default: 250ms)\n"
    "  --once              watch for one interval, print one look, and end\n\n"
    "Examples:\n"
    "  papers monitor\n"
    "  papers monitor --box spi --once\n";

#define LONGEST_INTERVAL 3600.0
#define WINDOW (3 * SECOND)

/* Between looks it takes samples, at most this often, and with a fiftieth of a core. */
#define SAMPLE_GAP (20 * MILLISECOND)
enum { REST_RATIO = 50 };

struct monitor {
    struct scope scope;
    int64_t interval;
    bool on_screen;
    FILE *frame;
    int panels, troubles;
    bool sees_nodes;
    int64_t sample_cost;
};

static int counter_width(const struct panel *panel, int counter)
{
    int width = (int)strlen(panel->counter_names[counter]);
    for (int i = 0; i < panel->row_count; i++) {
        int digits = snprintf(NULL, 0, "%" PRIu64, panel->rows[i].counters[counter]);
        width = digits > width ? digits : width;
    }
    return width;
}

static void print_rows(FILE *frame, const struct panel *panel, const struct activity *activity)
{
    int holds_width = panel_holds_width(panel);
    int widths[PANEL_COUNTERS];
    int counters = 0;
    fprintf(frame, "  %-6s %-8s %*s", "", "", holds_width, "");
    for (; counters < PANEL_COUNTERS && panel->counter_names[counters]; counters++) {
        widths[counters] = counter_width(panel, counters);
        fprintf(frame, " %*s", widths[counters], panel->counter_names[counters]);
    }
    fputs(activity ? " waiting awaited\n" : "\n", frame);
    for (int index = 0; index < panel->row_count; index++) {
        const struct row *row = &panel->rows[index];
        char waiting[FIGURE_TEXT], awaited[FIGURE_TEXT];
        fprintf(frame, "  %-6s %-8s %-*s", led_name(row->led), row->label, holds_width, row->holds);
        for (int i = 0; i < counters; i++)
            fprintf(frame, " %*" PRIu64, widths[i], row->counters[i]);
        if (activity)
            fprintf(frame, " %7s %7s", share_text(activity->rows[index].waiting, waiting),
                    share_text(activity->rows[index].awaited, awaited));
        fprintf(frame, "%s%s\n", *row->state ? "  " : "", row->state);
    }
}

static void sample_panel(const struct panel *panel, void *context)
{
    struct monitor *monitor = context;
    activity_sample(panel, clock_now());
    for (int i = 0; i < panel->row_count; i++)
        monitor->sees_nodes |= panel->rows[i].led != LED_DARK;
}

static int64_t processor_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

/* Gives what panels_visit() does. */
static int visit(struct monitor *monitor, panel_visitor *visitor)
{
    int64_t began = clock_now(), used = processor_time();
    monitor->sees_nodes = false;
    int found = panels_visit(&monitor->scope, visitor, monitor);
    activity_forget(began);
    monitor->sample_cost = processor_time() - used;
    return found;
}

static void show_panel(const struct panel *panel, void *context)
{
    struct monitor *monitor = context;
    struct activity activity;
    sample_panel(panel, monitor);
    activity_of(panel, &activity);
    monitor->panels++;
    if (*panel->trouble) {
        fprintf(monitor->frame, "%s: %s\n\n", panel->name, panel->trouble);
        monitor->troubles++;
    } else if (monitor->on_screen && !screen_wants_text()) {
        screen_add_panel(panel, &activity);
    } else {
        fprintf(monitor->frame, "%s: %s\n  %s\n", panel->name, panel->facts, panel->totals);
        if (*activity.summary)
            fprintf(monitor->frame, "  %s\n", activity.summary);
        print_rows(monitor->frame, panel, monitor->on_screen ? NULL : &activity);
        fputc('\n', monitor->frame);
    }
}

/* Gives the text of one look, less what went to the screen, to be freed; NULL with no memory. */
static char *look(struct monitor *monitor)
{
    char *text = NULL;
    size_t length;
    monitor->frame = open_memstream(&text, &length);
    if (!monitor->frame)
        return NULL;
    monitor->panels = monitor->troubles = 0;
    int found = visit(monitor, show_panel);
    if (found < 0)
        fprintf(monitor->frame, "%s\n", papers_strerror(found));
    if (found == 0)
        print_nothing_found(monitor->frame, &monitor->scope);
    monitor->troubles += found < 0;
    fclose(monitor->frame);
    return text;
}

/* The gaps are uneven, so as not to keep step with a job. False if the user wants to quit. */
static bool sample_until_next_look(struct monitor *monitor)
{
    int64_t end = clock_now() + monitor->interval;
    for (;;) {
        int64_t left = end - clock_now(), gap = REST_RATIO * monitor->sample_cost;
        if (gap < SAMPLE_GAP)
            gap = SAMPLE_GAP;
        gap = monitor->sees_nodes ? (int64_t)((double)gap * (0.5 + drand48())) : left;
        int64_t nap = left < 0 ? 0 : clock_min(gap, left);
        enum screen_event event = SCREEN_TIME_UP;
        if (monitor->on_screen)
            event = screen_wait(nap);
        else
            clock_sleep(nap);
        if (event != SCREEN_TIME_UP || gap >= left)
            return event != SCREEN_QUIT;
        visit(monitor, sample_panel);
    }
}

static int watch_on_screen(struct monitor *monitor)
{
    bool looked;
    monitor->on_screen = true;
    do {
        char *text = look(monitor);
        looked = text != NULL;
        screen_add_text(looked ? text : "");
        screen_show();
        free(text);
    } while (looked && sample_until_next_look(monitor));
    screen_close();
    return looked ? EXIT_SUCCESS : complain("out of memory");
}

static int print_changes(struct monitor *monitor, bool once)
{
    char *shown = NULL;
    visit(monitor, sample_panel);
    if (monitor->sees_nodes && (once || monitor->interval <= SECOND))
        sample_until_next_look(monitor);
    for (char *text; (text = look(monitor)); sample_until_next_look(monitor)) {
        if (!shown || strcmp(shown, text) != 0)
            fputs(text, stdout);
        free(shown);
        shown = text;
        if (fflush(stdout) != 0 || once) {
            free(shown);
            return monitor->troubles || !monitor->panels ? EXIT_FAILURE : EXIT_SUCCESS;
        }
    }
    free(shown);
    return complain("out of memory");
}

static int watch(int argc, char **argv)
{
    static const struct option known[] = {{"box", required_argument, NULL, 'b'},
                                          {"job", required_argument, NULL, 'j'},
                                          {"interval", required_argument, NULL, 'i'},
                                          {"once", no_argument, NULL, 'o'},
                                          {0}};
    static struct monitor monitor;
    const char *box = NULL;
    const char *job = NULL;
    double seconds = 0.25;
    bool once = false;
    for (int option; (option = next_option(argc, argv, "", known)) != -1;) {
        if (option == 'b')
            box = optarg;
        else if (option == 'j')
            job = optarg;
        else if (option == 'i')
            seconds = parse_seconds("--interval", optarg);
        else
            once = true;
    }
    refuse_operands(argc, argv);
    if (seconds > LONGEST_INTERVAL)
        usage_error("--interval must be at most %.0f seconds", LONGEST_INTERVAL);
    monitor.scope = parse_scope(box, job, EMULATOR_OF_JOB);

    monitor.interval = (int64_t)(seconds * (double)SECOND);
    activity_set_window(monitor.interval > WINDOW ? monitor.interval : WINDOW);
    return !once && screen_open() ? watch_on_screen(&monitor) : print_changes(&monitor, once);
}

const struct command monitor_command = {"monitor", "watch who runs, who waits, and for whom", help,
                                        watch};
