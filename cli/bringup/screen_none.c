/* The screen of a build without ncurses: it never opens. */
#include "screen.h"

#include <unistd.h>

bool screen_open(void)
{
    if (isatty(STDOUT_FILENO))
        fputs("papers monitor: for the full screen, install libncurses-dev and build again\n",
              stderr);
    return false;
}

void screen_close(void)
{
}

bool screen_wants_text(void)
{
    return true;
}

void screen_add_panel(const struct panel *panel, const struct activity *activity)
{
    (void)panel, (void)activity;
}

void screen_add_text(const char *text)
{
    (void)text;
}

void screen_show(void)
{
}

enum screen_event screen_wait(int64_t nanoseconds)
{
    (void)nanoseconds;
    return SCREEN_QUIT;
}
