/* papers monitor: the LED panel and the counters, live. */
#include "cli/command.h"
#include "screen.h"

#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: papers monitor [--box BOX] [--job NAME] [--interval TIME] [--once]\n"
    "Shows a box's LEDs and counters, live: who is running, who waits, and for whom.\n"
    "Green is running, red waiting, orange stopped or asleep, purple dead, and dark no program.\n"
    "It may run beside a job. Into a file or a pipe it prints each change as plain text.\n\n"
    "  --box BOX           the box to watch (default: $PAPERS_BOX, else all in reach)\n"
    "  --job NAME          on shm and emu, the job to watch (default: $PAPERS_JOB, else all)\n"
    "  --interval TIME     the time between two looks (default: 250ms)\n"
    "  --once              print one look, and end\n\n"
    "Examples:\n"
    "  papers monitor\n"
    "  papers monitor --box spi --once\n";

enum { METERS = 64, LEDS_IN_GROUP = 8 };
#define LONGEST_INTERVAL 3600.0

/* How fast one panel's work was rising. */
struct meter {
    char name[sizeof(struct panel){0}.name];
    uint32_t work;
    int64_t time;
};

struct monitor {
    struct scope scope;
    bool coloured, unicode, live;
    FILE *frame;
    int panels, troubles;
    struct meter meters[METERS];
};

static const struct {
    const char *name;
    int colour; /* of a 256-colour terminal */
} leds[] = {
    [LED_DARK] = {"dark", 240},     [LED_GREEN] = {"green", 40},    [LED_RED] = {"red", 196},
    [LED_ORANGE] = {"orange", 208}, [LED_PURPLE] = {"purple", 165}, [LED_BLUE] = {"blue", 33},
};

static void print_led(const struct monitor *monitor, enum led led)
{
    const char *lit = monitor->unicode ? "\u25cf" : "@";
    const char *unlit = monitor->unicode ? "\u25cb" : ".";
    if (monitor->coloured)
        fprintf(monitor->frame, "\033[38;5;%dm%s\033[m", leds[led].colour,
                led == LED_DARK ? unlit : lit);
    else
        fprintf(monitor->frame, "%-6s", leds[led].name);
}

/* As on the box's face: the power LED, then one for each row. */
static void print_strip(const struct monitor *monitor, const struct panel *panel)
{
    int groups = (screen_columns() - 4) / (2 * LEDS_IN_GROUP + 1);
    int in_line = (groups > 0 ? groups : 1) * LEDS_IN_GROUP;
    fputs("  ", monitor->frame);
    print_led(monitor, LED_BLUE);
    for (int i = 0; i < panel->row_count; i++) {
        if (i > 0 && i % in_line == 0)
            fputs("\n   ", monitor->frame);
        fputs(i % LEDS_IN_GROUP ? " " : "  ", monitor->frame);
        print_led(monitor, panel->rows[i].led);
    }
    fputc('\n', monitor->frame);
}

static void print_rate(struct monitor *monitor, const struct panel *panel)
{
    if (!monitor->live || monitor->panels >= METERS)
        return;
    struct meter *meter = &monitor->meters[monitor->panels];
    int32_t gained = (int32_t)(panel->work - meter->work);
    int64_t now = clock_now();
    if (strcmp(meter->name, panel->name) == 0 && gained >= 0 && now > meter->time)
        fprintf(monitor->frame, "; %.0f %s/s",
                gained * (double)SECOND / (double)(now - meter->time), panel->work_unit);
    *meter = (struct meter){.work = panel->work, .time = now};
    memcpy(meter->name, panel->name, sizeof meter->name);
}

static int counter_width(const struct panel *panel, int counter)
{
    int width = (int)strlen(panel->counter_names[counter]);
    for (int i = 0; i < panel->row_count; i++) {
        int digits = snprintf(NULL, 0, "%" PRIu64, panel->rows[i].counters[counter]);
        width = digits > width ? digits : width;
    }
    return width;
}

static void print_rows(const struct monitor *monitor, const struct panel *panel)
{
    FILE *frame = monitor->frame;
    int holds_width = panel_holds_width(panel);
    int widths[PANEL_COUNTERS];
    int counters = 0;
    fprintf(frame, "  %*s %-8s %*s", monitor->coloured ? 1 : 6, "", "", holds_width, "");
    for (; counters < PANEL_COUNTERS && panel->counter_names[counters]; counters++) {
        widths[counters] = counter_width(panel, counters);
        fprintf(frame, " %*s", widths[counters], panel->counter_names[counters]);
    }
    fputc('\n', frame);
    for (const struct row *row = panel->rows; row < panel->rows + panel->row_count; row++) {
        fputs("  ", frame);
        print_led(monitor, row->led);
        fprintf(frame, " %-8s %-*s", row->label, holds_width, row->holds);
        for (int i = 0; i < counters; i++)
            fprintf(frame, " %*" PRIu64, widths[i], row->counters[i]);
        fprintf(frame, "%s%s\n", *row->state ? "  " : "", row->state);
    }
}

static void print_panel(const struct panel *panel, void *context)
{
    struct monitor *monitor = context;
    if (*panel->trouble) {
        fprintf(monitor->frame, "%s: %s\n", panel->name, panel->trouble);
        monitor->troubles++;
    } else {
        fprintf(monitor->frame, "%s: %s\n  %s", panel->name, panel->facts, panel->totals);
        print_rate(monitor, panel);
        fputc('\n', monitor->frame);
        if (monitor->coloured)
            print_strip(monitor, panel);
        print_rows(monitor, panel);
    }
    fputc('\n', monitor->frame);
    monitor->panels++;
}

/* Gives the text of one look, to be freed; NULL if there is no memory for it. */
static char *look(struct monitor *monitor)
{
    char *text = NULL;
    size_t length;
    monitor->frame = open_memstream(&text, &length);
    if (!monitor->frame)
        return NULL;
    monitor->panels = monitor->troubles = 0;
    int found = panels_visit(&monitor->scope, print_panel, monitor);
    if (found < 0)
        fprintf(monitor->frame, "%s\n", papers_strerror(found));
    if (found == 0)
        print_nothing_found(monitor->frame, &monitor->scope);
    monitor->troubles += found < 0;
    fclose(monitor->frame);
    return text;
}

static int watch_on_screen(struct monitor *monitor, int64_t interval)
{
    char *text;
    monitor->live = true;
    screen_open();
    while ((text = look(monitor))) {
        screen_draw(text);
        free(text);
        if (!screen_wait(interval)) {
            screen_close();
            return EXIT_SUCCESS;
        }
    }
    screen_close();
    return complain("out of memory");
}

static int print_changes(struct monitor *monitor, int64_t interval, bool once)
{
    char *shown = NULL;
    for (char *text; (text = look(monitor)); clock_sleep(interval)) {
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

    const char *no_colour = getenv("NO_COLOR");
    monitor.coloured = screen_is_possible() && !(no_colour && *no_colour);
    monitor.unicode = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    int64_t interval = (int64_t)(seconds * (double)SECOND);
    return screen_is_possible() && !once ? watch_on_screen(&monitor, interval)
                                         : print_changes(&monitor, interval, once);
}

const struct command monitor_command = {"monitor", "watch who runs, who waits, and for whom", help,
                                        watch};
