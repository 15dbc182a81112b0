#include "display.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOTES_WIDTH = 11 };

static bool in_colour(void)
{
    static int known = -1;
    if (known < 0) {
        const char *terminal = getenv("TERM"), *refused = getenv("NO_COLOR");
        known = isatty(STDOUT_FILENO) && !(refused && *refused) &&
                !(terminal && strcmp(terminal, "dumb") == 0);
    }
    return known;
}

static const char *led(bool green)
{
    if (in_colour())
        return green ? "\033[32m●\033[0m" : "\033[31m●\033[0m";
    return green ? "green" : "red  ";
}

void display_heading(int nodes)
{
    printf("   time");
    for (int node = 0; node < nodes; node++)
        printf(" node %-*d", node + 1 < nodes ? NOTES_WIDTH + (in_colour() ? -3 : 1) : 0, node);
    putchar('\n');
}

/* Prints the notes that the node starts now, or a bar under one that it still holds. */
static void display_node(const beat_view_t *beat, int node)
{
    const note_t *held = beat->held[node];
    bool holds = held && held->start + held->length > beat->notes[0].start, starts = false;
    for (size_t i = 0; i < beat->count; i++)
        starts |= beat->owners[i] == node;
    printf(" %s", led(starts || holds || !beat->sync));
    int width = holds && !starts ? printf(" |") : 0;
    for (size_t i = 0; i < beat->count; i++) {
        char name[NOTE_NAME_SIZE];
        if (beat->owners[i] == node)
            width += printf(" %s", note_name(&beat->notes[i], name));
    }
    if (node + 1 < beat->nodes && width <= NOTES_WIDTH)
        printf("%*s", NOTES_WIDTH + 1 - width, "");
}

void display_beat(const beat_view_t *beat)
{
    printf("%7.2f", beat->notes[0].start);
    for (int node = 0; node < beat->nodes; node++)
        display_node(beat, node);
    putchar('\n');
    fflush(stdout);
}
