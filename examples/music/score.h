/* A piece of music as a list of notes, in the order of their starts. */
#ifndef EXAMPLES_MUSIC_SCORE_H
#define EXAMPLES_MUSIC_SCORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DRUM_CHANNEL = 9, NOTE_NAME_SIZE = 8, SCORE_MAX_HOURS = 4, SCORE_MAX_VOICES = 1024 };

/* Notes travel between nodes as bytes, so the padding is spelt out. */
typedef struct {
    double start, length; /* seconds */
    uint8_t channel, key, velocity, unused[5];
} note_t;

typedef struct {
    note_t *notes;
    size_t count, capacity;
} score_t;

/* Why something failed, as text for the user. */
typedef struct {
    char text[512];
} problem_t;

__attribute__((format(printf, 2, 3))) void explain(problem_t *problem, const char *format, ...);

/* Explains, and is false. A macro, so that static analysis sees its value. */
#define fail(...) (explain(__VA_ARGS__), false)

/* Returns the array, moved if it had no room for item number `count`, or NULL with no memory. */
void *make_room(void *items, size_t *capacity, size_t count, size_t item_size);

void sort_times(double *times, size_t count);

bool score_add(score_t *score, note_t note);
void score_sort(score_t *score);
void score_free(score_t *score);

/* Keeps the notes that start between two times, cuts them off at `to`, and moves `from` to 0. */
void score_excerpt(score_t *score, double from, double to);

/* When the last note ends. */
double score_length(const score_t *score);

/* Refuses a score past the limits. `voices` gets the most notes at once, each `tail` s longer. */
bool score_check(const score_t *score, double tail, size_t *voices, problem_t *problem);

const char *note_name(const note_t *note, char name[NOTE_NAME_SIZE]);

#endif
