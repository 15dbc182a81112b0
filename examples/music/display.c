#include "display.h"

#include <stdio.h>

enum { NOTES_WIDTH = 11 };

void display_heading(int nodes)
{
    printf("   time");
    for (int node = 0; node < nodes; node++)
        printf(" node %-*d", node + 1 < nodes ? NOTES_WIDTH + 1 : 0, node);
    putchar('\n');
}

/* Prints the notes that the node starts now, or a bar under one that it still holds. */
static void display_node(const beat_view_t *beat, int node)
{
    const note_t *held = beat->held[node];
    bool holds = held && held->end > beat->notes[0].start, starts = false;
    for (size_t i = 0; i < beat->count; i++)
        starts |= beat->owners[i] == node;
    printf(" %s", starts || holds || !beat->sync ? "green" : "red  ");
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
