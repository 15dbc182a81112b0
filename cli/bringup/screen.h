/* The terminal, as a screen that is redrawn whole. */
#ifndef CLI_BRINGUP_SCREEN_H
#define CLI_BRINGUP_SCREEN_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the standard output is a terminal that can do it. */
bool screen_is_possible(void);

void screen_open(void);
void screen_close(void);
int screen_columns(void);

/* Shows as much of `text` as fits. Its only escape sequences are colours. */
void screen_draw(const char *text);

/* Returns after that long, or once a redraw is due. False if the user wants to quit. */
bool screen_wait(int64_t nanoseconds);

#endif
