#include "canon.h"

#include <string.h>

#define SIXTEENTH 0.25 /* seconds */
#define LEGATO 0.95    /* the part of its time for which a note is held */

enum { VOICES = 3, ROUND = 32 /* sixteenths */, MELODY_ROUNDS = 6, ROUNDS = MELODY_ROUNDS + 2 };
enum { VIOLIN = 40, CELLO = 42 };

/* Notes are a letter and an octave, in D major. "=N" makes those after it N sixteenths long. */
static const char ground[] = "=4 D3 A2 B2 F2 G2 D2 G2 A2";
static const char *const melody[MELODY_ROUNDS] = {
    "=4 F5 E5 D5 C5 B4 A4 B4 C5",
    "=4 D5 C5 B4 A4 G4 F4 G4 E4",
    "=2 D4 F4 A4 G4 F4 D4 F4 E4 D4 B3 D4 A4 G4 B4 A4 G4",
    "=2 F4 D4 E4 C5 D5 F5 A5 A4 B4 G4 A4 F4 D4 D5 =3 D5 =1 C5",
    ("=1 D5 C5 D5 D4 C4 A4 E4 F4 D4 D5 C5 B4 C5 F5 A5 B5 "
     "G5 F5 E5 G5 F5 E5 D5 C5 B4 A4 G4 F4 E4 G4 F4 E4"),
    ("=1 D4 E4 F4 G4 A4 E4 A4 G4 F4 B4 A4 G4 A4 G4 F4 E4 "
     "D4 B3 B4 C5 D5 C5 B4 A4 G4 F4 E4 B4 A4 B4 A4 G4"),
};
static const char *const last_chord[VOICES + 1] = {"=8 D5", "=8 F4", "=8 A4", "=8 D3"};

static bool add_phrase(score_t *score, const char *phrase, int round, int voice)
{
    static const int semitones[] = {9, 11, 1, 2, 4, 6, 7}; /* A to G, with C and F sharp */
    int time = round * ROUND, length = 0;
    for (size_t i = 0; i < strlen(phrase); i += 3) {
        int digit = phrase[i + 1] - '0';
        if (phrase[i] == '=') {
            length = digit;
            continue;
        }
        note_t note = {.start = time * SIXTEENTH,
                       .end = (time + length * LEGATO) * SIXTEENTH,
                       .strike_order = 1,
                       .channel = (uint8_t)voice,
                       .key = (uint8_t)(12 * (digit + 1) + semitones[phrase[i] - 'A']),
                       .velocity = voice == VOICES ? 110 : 96};
        if (!score_add(score, note))
            return false;
        time += length;
    }
    return true;
}

/* The bass starts alone, and a voice enters with each later round. */
bool canon_load(score_t *score, problem_t *problem)
{
    bool ok = true;
    for (int round = 0; round < ROUNDS; round++) {
        ok = ok && add_phrase(score, ground, round, VOICES);
        for (int voice = 0; voice < VOICES && voice < round; voice++)
            ok = ok && add_phrase(score, melody[(round - 1 - voice) % MELODY_ROUNDS], round, voice);
    }
    for (int voice = 0; voice <= VOICES; voice++) {
        message_t program = {.status = (uint8_t)(PROGRAM | voice),
                             .size = 1,
                             .data = {voice == VOICES ? CELLO : VIOLIN}};
        ok = ok && add_phrase(score, last_chord[voice], ROUNDS, voice) &&
             messages_add(&score->controls, program);
    }
    if (!ok) {
        score_free(score);
        return fail(problem, "out of memory");
    }
    score_sort(score);
    return true;
}
