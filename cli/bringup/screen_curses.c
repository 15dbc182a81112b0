#include "screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MARGIN = 1,
    LAMP_WIDTH = 6,
    LAMP_PITCH = 9,
    LAMP_HEIGHT = 2,
    BAR_WIDTH = 20,
    SMALL_GROUP = 8
};

/* Each LED has a pair for text, and one that fills its cells. The box's face has these. */
enum {
    LEDS = LED_BLUE + 1,
    PAIR_TEXT = 1,
    PAIR_FILL = PAIR_TEXT + LEDS,
    PAIR_FACE = PAIR_FILL + LEDS
};

static SCREEN *screen;
static volatile sig_atomic_t quitting;
static bool coloured, unicode, has_keyboard, wants_text;
static int line, scrolled, page_length; /* the next line, the first in view, and how many */

static void quit(int number)
{
    (void)number;
    quitting = 1;
}

static void choose_colours(void)
{
    static const struct {
        short of_256, of_8;
    } colours[LEDS] = {
        [LED_DARK] = {240, COLOR_WHITE},     [LED_GREEN] = {40, COLOR_GREEN},
        [LED_RED] = {196, COLOR_RED},        [LED_ORANGE] = {208, COLOR_YELLOW},
        [LED_PURPLE] = {165, COLOR_MAGENTA}, [LED_BLUE] = {33, COLOR_BLUE},
    };
    const char *refused = getenv("NO_COLOR");
    coloured = has_colors() && !(refused && *refused) && start_color() == OK;
    if (!coloured)
        return;
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    bool rich = COLORS >= 256;
    for (int led = 0; led < LEDS; led++) {
        short colour = (short)(rich ? colours[led].of_256 : colours[led].of_8);
        init_pair((short)(PAIR_TEXT + led), colour, background);
        init_pair((short)(PAIR_FILL + led), COLOR_BLACK, colour);
    }
    init_pair(PAIR_FACE, rich ? 252 : COLOR_WHITE, rich ? 236 : COLOR_BLACK);
}

bool screen_open(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    if (!isatty(STDOUT_FILENO))
        return false;
    unicode = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    has_keyboard = tcgetpgrp(STDIN_FILENO) == getpgrp();
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;
    if (!tigetstr("cup")) {
        screen_close();
        return false;
    }
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = quit, .sa_flags = SA_RESTART},
                  NULL);
    cbreak();
    noecho();
    typeahead(-1);
    set_escdelay(50);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    curs_set(0);
    choose_colours();
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(screen);
}

bool screen_wants_text(void)
{
    return wants_text;
}

static int page_lines(void)
{
    return LINES > 1 ? LINES - 1 : 1;
}

static attr_t pair(int number)
{
    return coloured ? COLOR_PAIR(number) : A_NORMAL;
}

/* Writes on the present line, if that is in view, as far as the edge. Gives the next column. */
__attribute__((format(printf, 3, 4))) static int put(int column, attr_t style, const char *format,
                                                     ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int end = column, fits = 0;
    for (int i = 0; text[i]; i++) {
        end += (text[i] & 0xc0) != 0x80;
        fits += end <= COLS;
    }
    if (line >= scrolled && line < scrolled + page_lines() && fits > 0) {
        attrset(style);
        mvaddnstr(line - scrolled, column, text, fits);
    }
    return end;
}

static void begin_line(void)
{
    if (line == 0)
        erase();
}

/* With no colours, an LED is the initial of its colour's name. */
static int put_led(int column, enum led led)
{
    if (!coloured)
        return put(column, A_NORMAL, "%c", led == LED_DARK ? '.' : *led_name(led));
    const char *lit = unicode ? "\u25cf" : "@", *unlit = unicode ? "\u25cb" : ".";
    return put(column, pair(PAIR_TEXT + (int)led), "%s", led == LED_DARK ? unlit : lit);
}

/* As on the box's face: the power LED, then one for each row. */
static void add_lamps(const struct panel *panel)
{
    enum { GAP = LAMP_PITCH - LAMP_WIDTH, LABELS = LAMP_HEIGHT + 1 };
    for (int y = 0; y <= LABELS + 1; y++, line++) {
        put(MARGIN, pair(PAIR_FACE), "%*s", (panel->row_count + 1) * LAMP_PITCH + GAP, "");
        for (int i = -1; i < panel->row_count && y > 0 && y <= LABELS; i++) {
            int column = MARGIN + GAP + (i + 1) * LAMP_PITCH;
            enum led led = i < 0 ? LED_BLUE : panel->rows[i].led;
            if (y == LABELS)
                put(column, pair(PAIR_FACE), "%s", i < 0 ? "power" : panel->rows[i].label);
            else
                put(column,
                    coloured          ? pair(PAIR_FILL + (int)led)
                    : led == LED_DARK ? A_DIM
                                      : A_REVERSE,
                    "%-*s", LAMP_WIDTH, coloured || y > 1 ? "" : led_name(led));
        }
    }
}

static void add_small_lamps(const struct panel *panel)
{
    int groups = (COLS - MARGIN) / (2 * SMALL_GROUP + 1);
    int in_line = (groups > 0 ? groups : 1) * SMALL_GROUP;
    for (int i = 0; i < panel->row_count; i++) {
        int place = i % in_line;
        line += i > 0 && place == 0;
        put_led(MARGIN + 2 * place + place / SMALL_GROUP, panel->rows[i].led);
    }
    line++;
}

static int put_bar(int column, double share)
{
    int filled = isnan(share) ? 0 : (int)lround(share * BAR_WIDTH);
    put(column, coloured ? pair(PAIR_FILL + LED_RED) : A_REVERSE, "%*s", filled, "");
    return put(column + filled, pair(PAIR_FACE), "%*s", BAR_WIDTH - filled, "");
}

static void add_rows(const struct panel *panel, const struct activity *activity)
{
    char waiting[FIGURE_TEXT], awaited[FIGURE_TEXT], rate[FIGURE_TEXT];
    int width = 0;
    for (int i = 0; i < panel->row_count; i++)
        width = (int)fmax(width, (double)strlen(panel->rows[i].name));
    put(MARGIN + width + 4, A_DIM, "%-*s awaited calls/s", BAR_WIDTH + 5, "time spent waiting");
    line++;
    for (int i = 0; i < panel->row_count; i++, line++) {
        const struct row *row = &panel->rows[i];
        attr_t style = i == activity->slowest ? A_BOLD : A_NORMAL;
        int column = put(put_led(MARGIN, row->led), style, " %-*s  ", width, row->name);
        put(put_bar(column, activity->rows[i].waiting), style, " %4s %7s %7s  %s",
            share_text(activity->rows[i].waiting, waiting),
            share_text(activity->rows[i].awaited, awaited),
            rate_text(activity->rows[i].calls_a_second, rate), row->state);
    }
}

void screen_add_panel(const struct panel *panel, const struct activity *activity)
{
    begin_line();
    put(put(MARGIN, A_BOLD, "%s", panel->name), A_NORMAL, ": %s", panel->facts);
    line += 2;
    if (MARGIN + (panel->row_count + 2) * LAMP_PITCH - LAMP_WIDTH <= COLS)
        add_lamps(panel);
    else
        add_small_lamps(panel);
    line++;
    put(MARGIN, A_BOLD, "%s", activity->summary);
    line += 2;
    add_rows(panel, activity);
    line++;
}

void screen_add_text(const char *text)
{
    for (int length; *text; text += length + (text[length] != '\0'), line++) {
        length = (int)strcspn(text, "\n");
        begin_line();
        put(0, A_NORMAL, "%.*s", length, text);
    }
}

void screen_show(void)
{
    char footer[96];
    int lines = line, last = scrolled + page_lines();
    int length = snprintf(footer, sizeof footer, " q quits; c shows the %s",
                          wants_text ? "panel" : "counters");
    if (lines > page_lines())
        snprintf(footer + length, sizeof footer - (size_t)length,
                 "; space and b turn pages (%d-%d of %d)", scrolled + 1,
                 last < lines ? last : lines, lines);
    begin_line();
    attrset(A_DIM);
    mvaddnstr(LINES - 1, 0, footer, COLS - 1);
    refresh();
    line = 0;
    page_length = lines;
}

/* Whether that moved the page. */
static bool scroll_to(int first)
{
    int before = scrolled;
    scrolled = (int)fmax(fmin(first, page_length - page_lines()), 0);
    return scrolled != before;
}

static void take_key(int key)
{
    if (key == 'q' || key == 'Q')
        quitting = 1;
    else if (key == 'c' || key == 'C')
        wants_text = !wants_text;
    else if (key == ' ' || key == KEY_NPAGE)
        scroll_to(scrolled + page_lines());
    else if (key == 'b' || key == KEY_PPAGE)
        scroll_to(scrolled - page_lines());
    else if (key == KEY_DOWN || key == KEY_UP)
        scroll_to(scrolled + (key == KEY_DOWN ? 1 : -1));
}

enum screen_event screen_wait(int64_t nanoseconds)
{
    if (scroll_to(scrolled)) /* the page has shrunk */
        return SCREEN_REDRAW;
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    struct timespec limit = clock_timespec(nanoseconds);
    if (!quitting && ppoll(&keyboard, 1, &limit, NULL) == 0)
        return SCREEN_TIME_UP;
    if (keyboard.revents & (POLLHUP | POLLERR))
        quitting = 1;
    for (int key; has_keyboard && !quitting && (key = getch()) != ERR;)
        take_key(key);
    return quitting ? SCREEN_QUIT : SCREEN_REDRAW;
}
