#include "screen.h"

#include "libpapers/inspect/inspect.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, with no cursor and no wrapping of long lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
static volatile sig_atomic_t quitting, suspending;
static struct termios usual_modes;
static bool has_keyboard;
static int scrolled, page; /* in lines */

static void on_signal(int number)
{
    if (number == SIGTSTP)
        suspending = 1;
    else if (number != SIGWINCH)
        quitting = 1;
}

static void handle_signals(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        sigaction(caught[i], &action, NULL);
}

bool screen_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

void screen_open(void)
{
    handle_signals(on_signal);
    has_keyboard =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &usual_modes) == 0;
    if (has_keyboard) {
        struct termios modes = usual_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    fputs(ENTER, stdout);
}

void screen_close(void)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_modes);
    handle_signals(SIG_DFL);
}

static struct winsize window(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        return (struct winsize){.ws_row = 24, .ws_col = 80};
    return size;
}

int screen_columns(void)
{
    return window().ws_col;
}

/* Colour codes take no room, and are kept even past the edge. */
static void put_clipped(const char *text, int columns)
{
    for (const char *at = text; *at && *at != '\n'; at++) {
        if (*at == '\033' && strchr(at, 'm')) {
            int length = (int)strcspn(at, "m");
            printf("%.*sm", length, at);
            at += length;
            continue;
        }
        bool continues_character = (*at & 0xc0) == 0x80;
        columns -= !continues_character;
        if (columns >= 0)
            putchar(*at);
    }
}

void screen_draw(const char *text)
{
    int columns = screen_columns();
    int lines = 0;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    page = window().ws_row - 1;
    if (scrolled > lines - page)
        scrolled = lines - page;
    if (scrolled < 0)
        scrolled = 0;

    fputs(HOME, stdout);
    for (int line = 0; line < lines && line < scrolled + page; line++) {
        if (line >= scrolled) {
            fputs(CLEAR_LINE, stdout);
            put_clipped(text, columns);
            putchar('\n');
        }
        text = strchr(text, '\n') + 1;
    }
    char footer[96] = "q quits";
    if (lines > page)
        snprintf(footer, sizeof footer, "q quits; space and b turn pages (lines %d-%d of %d)",
                 scrolled + 1, scrolled + page, lines);
    fputs(CLEAR_BELOW, stdout);
    put_clipped(footer, columns);
    fflush(stdout);
}

static void take_key(void)
{
    char key;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
        quitting = 1;
    else if (key == ' ' || key == 'b')
        scrolled += key == ' ' ? page : -page;
}

bool screen_wait(int64_t nanoseconds)
{
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    if (!quitting && !suspending && poll(&keyboard, 1, (int)(nanoseconds / MILLISECOND)) > 0)
        take_key();
    if (suspending) {
        suspending = 0;
        screen_close();
        raise(SIGTSTP);
        screen_open();
    }
    return !quitting;
}
