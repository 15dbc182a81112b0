/* The monitor's full screen. screen_curses.c or screen_none.c provides it. */
#ifndef CLI_BRINGUP_SCREEN_H
#define CLI_BRINGUP_SCREEN_H

#include "activity.h"

/* False if the standard output cannot be one. */
bool screen_open(void);
void screen_close(void);

/* Whether the user has asked for the plain text, which has the counters. */
bool screen_wants_text(void);

/* These add to the next page, and screen_show() puts as much of it as fits on the screen. */
void screen_add_panel(const struct panel *panel, const struct activity *activity);
void screen_add_text(const char *text);
void screen_show(void);

enum screen_event { SCREEN_TIME_UP, SCREEN_REDRAW, SCREEN_QUIT };

enum screen_event screen_wait(int64_t nanoseconds);

static inline const char *led_name(enum led led)
{
    static const char *const names[] = {
        [LED_DARK] = "dark",     [LED_GREEN] = "green",   [LED_RED] = "red",
        [LED_ORANGE] = "orange", [LED_PURPLE] = "purple", [LED_BLUE] = "blue"};
    return names[led];
}

#endif
