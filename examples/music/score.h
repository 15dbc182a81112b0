/* A piece of music: its notes, in the order of their starts, and its other MIDI messages. */
#ifndef EXAMPLES_MUSIC_SCORE_H
#define EXAMPLES_MUSIC_SCORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DRUM_CHANNEL = 9, NOTE_NAME_SIZE = 8, SCORE_MAX_HOURS = 4, SCORE_MAX_VOICES = 1024 };

enum { CHANNELS = 16, KEYS = 128 };

/* Status bytes, less the channel, and controllers. */
enum { NOTE_OFF = 0x80, NOTE_ON = 0x90, KEY_PRESSURE = 0xA0, CONTROLLER = 0xB0, PROGRAM = 0xC0 };
enum { CHANNEL_PRESSURE = 0xD0, PITCH_BEND = 0xE0, SYSEX = 0xF0 };
enum { PEDAL = 64, PEDAL_DOWN = 64 };

/*
 * Notes and messages travel between nodes as bytes, so the padding is spelt out. An order is a
 * place in the file, from 1, which decides between things that happen at one time.
 */
typedef struct {
    double start, end;                    /* seconds */
    uint32_t strike_order, release_order; /* the second is 0 if the file has no release */
    uint8_t channel, key, velocity, unused[5];
} note_t;

typedef struct {
    double time;
    uint32_t order;
    uint32_t note; /* for a strike or a release, its place in the score */
    uint8_t status, size;
    uint8_t data[14]; /* enough for the system messages that set modes and choose drums */
} message_t;

typedef struct {
    message_t *items;
    size_t count, capacity;
} messages_t;

typedef struct {
    note_t *notes;
    size_t count, capacity;
    messages_t controls; /* all but strikes and releases */
} score_t;

static inline int message_kind(const message_t *message)
{
    return message->status & 0xF0;
}

static inline int message_channel(const message_t *message)
{
    return message->status & 0x0F;
}

static inline bool message_is_note(const message_t *message)
{
    return message->status < KEY_PRESSURE;
}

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

bool messages_add(messages_t *messages, message_t message);
void messages_sort(messages_t *messages);

bool score_add(score_t *score, note_t note);
void score_sort(score_t *score);
void score_free(score_t *score);

/*
 * Keeps the notes that start between two times, cuts them off at `to`, and moves `from` to 0.
 * Earlier controls still hold, so they stay, at times below 0.
 */
void score_excerpt(score_t *score, double from, double to);

/* When the last note ends. */
double score_length(const score_t *score);

/* Refuses a score past the limits. `voices` gets the most notes at once, each `tail` s longer. */
bool score_check(const score_t *score, double tail, size_t *voices, problem_t *problem);

const char *note_name(const note_t *note, char name[NOTE_NAME_SIZE]);

#endif
