#include "roll.h"
#include "timebase.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ROW_SECONDS 0.125
#define PLAIN "\033[m"

enum { TIME_WIDTH = 6, MOST_LEDS = 16, DRUM_WIDTH = 6, FEWEST_COLUMNS = 12, WIDEST_KEY = 2 };
enum { MOST_COLUMNS = WIDEST_KEY * KEYS + DRUM_WIDTH, OCTAVE = 12 };

typedef struct {
    double end; /* of the latest note here */
    long row;   /* in which that started */
    int node;
} cell_t;

struct roll {
    const score_t *score;
    const int *owners;
    int leds;
    bool sync;
    double origin;
    int lowest, keys;           /* the range of the pitches */
    int pitch_columns, columns; /* the drums have the rest */
    size_t next;
    cell_t cells[MOST_COLUMNS];
    double held_until[MOST_LEDS];
    pthread_t thread;
    _Atomic enum { IN_TIME, HURRY, STOP } pace;
};

bool roll_is_possible(void)
{
    const char *terminal = getenv("TERM"), *refused = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Black on the node's colour. The colours come round again, so a strike also shows its node. */
static void paint(int node, bool struck)
{
    static const int colours[] = {39, 214, 170, 77, 203, 227, 87, 141, 250, 173, 107, 218};
    static const char marks[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    printf("\033[30;48;5;%dm%c" PLAIN, colours[(size_t)node % (sizeof colours / sizeof *colours)],
           !struck                        ? ' '
           : node < (int)sizeof marks - 1 ? marks[node]
                                          : '+');
}

/* In a narrow terminal, neighbouring keys share a column. */
static void lay_out(roll_t *roll)
{
    int highest = -1, drums = 0;
    roll->lowest = KEYS;
    for (size_t i = 0; i < roll->score->count; i++) {
        const note_t *note = &roll->score->notes[i];
        if (note->channel == DRUM_CHANNEL) {
            drums = DRUM_WIDTH;
            continue;
        }
        roll->lowest = note->key < roll->lowest ? note->key : roll->lowest;
        highest = note->key > highest ? note->key : highest;
    }
    roll->lowest -= roll->lowest % OCTAVE;
    roll->keys = highest < 0 ? 0 : highest + 1 - roll->lowest;
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    int room = (window.ws_col ? window.ws_col : 80) - TIME_WIDTH - roll->leds - 3 - drums;
    room = room < FEWEST_COLUMNS ? FEWEST_COLUMNS : room;
    roll->pitch_columns = room >= WIDEST_KEY * roll->keys ? WIDEST_KEY * roll->keys
                          : room >= roll->keys            ? roll->keys
                                                          : room;
    roll->columns = roll->pitch_columns + drums;
}

static int column_of(const roll_t *roll, int key)
{
    return (key - roll->lowest) * roll->pitch_columns / roll->keys;
}

static void draw_heading(const roll_t *roll)
{
    printf("%*s ", TIME_WIDTH, "node");
    for (int node = 0; node < roll->leds; node++)
        paint(node, true);
    putchar(' ');
    int column = 0;
    for (int key = roll->lowest; key < roll->lowest + roll->keys; key += OCTAVE) {
        int at = column_of(roll, key);
        if (at >= column && at + 2 <= roll->pitch_columns)
            column += printf("%*sC%d", at - column, "", key / OCTAVE - 1);
    }
    if (roll->columns > roll->pitch_columns)
        printf("%*s", roll->columns - column, "drums");
    putchar('\n');
}

static void place_note(roll_t *roll, const note_t *note, int node, long row)
{
    bool is_drum = note->channel == DRUM_CHANNEL;
    int first = is_drum ? roll->pitch_columns + 1 + note->key % (DRUM_WIDTH - 1)
                        : column_of(roll, note->key);
    int end = is_drum ? first : column_of(roll, note->key + 1);
    for (int column = first; column == first || column < end; column++) {
        cell_t *cell = &roll->cells[column];
        *cell = (cell_t){fmax(cell->end, is_drum ? 0 : note->end), row, node};
    }
    if (node < roll->leds)
        roll->held_until[node] =
            fmax(roll->held_until[node], fmax(note->end, ((double)row + 0.5) * ROW_SECONDS));
}

static void draw_row(roll_t *roll, long row)
{
    const score_t *score = roll->score;
    double time = (double)row * ROW_SECONDS;
    for (; roll->next < score->count && score->notes[roll->next].start < time + ROW_SECONDS;
         roll->next++)
        place_note(roll, &score->notes[roll->next], roll->owners[roll->next], row);

    if (fmod(time, 1) == 0)
        printf("%*d:%02d ", TIME_WIDTH - 3, (int)time / 60, (int)time % 60);
    else
        printf("%*s ", TIME_WIDTH, "");
    for (int node = 0; node < roll->leds; node++)
        printf("\033[%dm●", roll->held_until[node] > time || !roll->sync ? 32 : 31);
    fputs(PLAIN " ", stdout);
    for (int column = 0, c = roll->lowest; column < roll->columns; column++) {
        const cell_t *cell = &roll->cells[column];
        bool at_c = column < roll->pitch_columns && column >= column_of(roll, c);
        c += at_c ? OCTAVE : 0;
        if (cell->row == row || cell->end > time)
            paint(cell->node, cell->row == row);
        else
            fputs(at_c ? "\033[2m·" PLAIN : " ", stdout);
    }
    putchar('\n');
    fflush(stdout);
}

static void *draw(void *context)
{
    roll_t *roll = context;
    double length = score_length(roll->score);
    draw_heading(roll);
    for (long row = 0; roll->pace != STOP; row++) {
        double time = (double)row * ROW_SECONDS;
        if (time >= length && roll->next == roll->score->count)
            break;
        if (roll->pace == IN_TIME)
            host_sleep(roll->origin + time - host_time());
        draw_row(roll, row);
    }
    return NULL;
}

roll_t *roll_start(const score_t *score, const int *owners, int nodes, bool sync, double origin)
{
    roll_t *roll = calloc(1, sizeof *roll);
    if (!roll)
        return NULL;
    roll->score = score;
    roll->owners = owners;
    roll->leds = nodes < MOST_LEDS ? nodes : MOST_LEDS;
    roll->sync = sync;
    roll->origin = origin;
    for (int i = 0; i < MOST_COLUMNS; i++)
        roll->cells[i].row = -1;
    lay_out(roll);
    if (pthread_create(&roll->thread, NULL, draw, roll) == 0)
        return roll;
    free(roll);
    return NULL;
}

void roll_end(roll_t *roll, bool draw_rest)
{
    if (!roll)
        return;
    roll->pace = draw_rest ? HURRY : STOP;
    pthread_join(roll->thread, NULL);
    free(roll);
}
