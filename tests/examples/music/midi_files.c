/* The MIDI reader, on files written out below. Given a folder, it also saves them there. */
#include "examples/music/midi.h"
#include "tests/tap.h"

#include <stdlib.h>
#include <string.h>

/* Files are in hex. 'Quotes' hold text, and <...> and [...] put a big or little length first. */
#define HEADER(fields) "'MThd'<" fields ">"
#define TRACK(events) "'MTrk'<" events " 00ff2f00>"
#define ONE_TRACK(events) HEADER("0000 0001 0060") TRACK(events)
#define ZEROS_16 "00000000 00000000 00000000 00000000"
#define ZEROS_64 ZEROS_16 ZEROS_16 ZEROS_16 ZEROS_16
#define BEAT_OF_C "00903c40 60803c00 "

typedef struct {
    const char *name, *file;
    const char *result; /* "key@start+length" for each note, or a part of the message */
} example_t;

static const example_t good[] = {
    {"format 0", ONE_TRACK(BEAT_OF_C "00913e40 30813e00"), "60@0+0.5 62@0.5+0.25"},
    {"running status", ONE_TRACK("00903c40 603c00 003e40 603e00"), "60@0+0.5 62@0.5+0.5"},
    {"running status across meta and system events",
     ONE_TRACK("00903c40 00ff0101'x' 603c00 00f0027ef7 00f8 003e40 00f70100 603e00"),
     "60@0+0.5 62@0.5+0.5"},
    {"other messages", ONE_TRACK("00c005 0006 00d040 00b00740 00e00040 00a03c10 " BEAT_OF_C),
     "60@0+0.5"},
    {"a tempo change inside a note", ONE_TRACK("00903c40 60ff51030f4240 60803c00 " BEAT_OF_C),
     "60@0+1.5 60@1.5+1"},
    {"format 1, with the tempo in a later track",
     HEADER("0001 0002 0060") TRACK(BEAT_OF_C) TRACK("00ff510303d090 00914040 60814000"),
     "60@0+0.25 64@0+0.25"},
    {"format 2, whose tracks follow each other with their own tempo",
     HEADER("0002 0002 0060") TRACK("00ff510303d090" BEAT_OF_C) TRACK(BEAT_OF_C),
     "60@0+0.25 60@0.25+0.5"},
    {"SMPTE time, which ignores tempo",
     HEADER("0000 0001 e728") TRACK("00ff510303d090 64903c40 8768803c00"), "60@0.1+1"},
    {"drop-frame SMPTE time", HEADER("0000 0001 e301") TRACK("00903c40 1e803c00"), "60@0+1.001"},
    {"unknown chunks and a long header",
     HEADER("0000 0001 0060 abcd") "'Junk'<'MTrk' 01>" TRACK(BEAT_OF_C) "'tail'", "60@0+0.5"},
    {"karaoke", ONE_TRACK("00ff0103'@TX' 00ff0502'la' " BEAT_OF_C), "60@0+0.5"},
    {"RMID", "'RIFF'['RMID' 'DISP'[010203] 00 'data'[" ONE_TRACK(BEAT_OF_C) "]]", "60@0+0.5"},
    {"one key struck twice", ONE_TRACK("00903c40 303c40 303c00 603c00"), "60@0+0.5 60@0.25+0.75"},
    {"notes that are never released, and a stray release",
     HEADER("0001 0002 0060") TRACK("00903c40 003c40 60803e00") TRACK("8140803c00"),
     "60@0+0.5 60@0+0.5"},
    {"a drum of no length", ONE_TRACK("00992440 00892400"), "36@0+0"},
    {"a four-byte delta", ONE_TRACK("81808000903c40 60803c00"), "60@10922.7+0.5"},
    {"no end of track", HEADER("0000 0001 0060") "'MTrk'<" BEAT_OF_C ">", "60@0+0.5"},
    {"data over 127", ONE_TRACK("00b007ff 00c080 00e080ff 00903c80 60803cff"), "60@0+0.5"},
    {"a key over 127", ONE_TRACK("00908040 " BEAT_OF_C),
     "notes with a key over 127 are left out: 1; 60@0+0.5"},
    {"a missing release",
     ONE_TRACK("00903c40 60"
               "903c40 60803c00 60903c40 60803c00 " BEAT_OF_C),
     "60@0+0.5 60@0.5+0.5 60@1.5+0.5 60@2+0.5"},
    {"a missing release before legato", ONE_TRACK("00903c40 603c40 603c40 003c00 603c00"),
     "60@0+0.5 60@0.5+0.5 60@1+0.5"},
    {"a doubled note with one release", ONE_TRACK("00903c40 003c40 603c00 603e00"),
     "60@0+0.5 60@0+0.5"},
    {"a release before any strike", ONE_TRACK("00803c00 60903c40 603c00"), "60@0.5+0.5"},
    {"drums that are never released", ONE_TRACK("00992440 602440 " BEAT_OF_C),
     "36@0+0 60@0.5+0.5 36@0.5+0"},
    {"padding between tracks", HEADER("0001 0002 0060") TRACK(BEAT_OF_C) "000000" TRACK(BEAT_OF_C),
     "60@0+0.5 60@0+0.5"},
    {"too few tracks counted", HEADER("0001 0000 0060") TRACK(BEAT_OF_C) TRACK(BEAT_OF_C),
     "60@0+0.5 60@0+0.5"},
    {"too many tracks counted", HEADER("0001 0002 0060") TRACK(BEAT_OF_C),
     "it has 1 of the 2 tracks that its header counts, so it may be truncated; 60@0+0.5"},
    {"a damaged track past the count", ONE_TRACK(BEAT_OF_C) TRACK("003c40"),
     "what follows the last track is left out: track 2 is damaged: an event has no status byte; "
     "60@0+0.5"},
    {"a tempo of 0", ONE_TRACK("00ff5103000000 " BEAT_OF_C),
     "tempos that are missing or zero are left out: 1; 60@0+0.5"},
    {"a header of a wrong length", "'MThd' 06000000 0000 0001 0060" TRACK(BEAT_OF_C), "60@0+0.5"},
    {"a MacBinary header", ZEROS_64 ZEROS_64 ONE_TRACK(BEAT_OF_C), "60@0+0.5"},
    {"a second song", ONE_TRACK(BEAT_OF_C) ONE_TRACK(BEAT_OF_C), "60@0+0.5"},
    {"no notes", ONE_TRACK(""), ""},
};

static const example_t bad[] = {
    {"an empty file", "", "empty"},
    {"text", "'Dear reader,'", "not a MIDI file"},
    {"a WAV", "'RIFF'['WAVE']", "not of type RMID"},
    {"RMID with no data", "'RIFF'['RMID']", "truncated"},
    {"format 3", HEADER("0003 0001 0060"), "format 3"},
    {"a division of 0", HEADER("0000 0001 0000"), "no ticks"},
    {"a bad frame rate", HEADER("0000 0001 ff28"), "SMPTE"},
    {"no track", HEADER("0001 0002 0060"), "truncated before track 1 of 2"},
    {"a huge track", HEADER("0000 0001 0060") "'MTrk' ffffffff 00", "truncated in track 1"},
    {"a huge event", ONE_TRACK("00ff01ffffff7f"), "track 1 is truncated"},
    {"a five-byte delta", ONE_TRACK("8080808000903c40"), "longer than four bytes"},
    {"no first status", ONE_TRACK("003c40"), "no status byte"},
};

enum { MAX_FILE = 256 };

static size_t assemble(const char *text, uint8_t *file)
{
    size_t size = 0, starts[4] = {0}, depth = 0;
    for (bool quoted = false; *text; text++) {
        if (*text == '\'') {
            quoted = !quoted;
        } else if (quoted) {
            file[size++] = (uint8_t)*text;
        } else if (*text == '<' || *text == '[') {
            starts[depth++] = size += 4;
        } else if ((*text == '>' || *text == ']') && depth > 0) {
            size_t start = starts[--depth];
            memset(file + start - 4, 0, 4);
            file[start - (*text == '>' ? 1 : 4)] = (uint8_t)(size - start);
        } else if (*text != ' ') {
            file[size++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
            text++;
        }
    }
    return size;
}

/* Leaves any warning and the notes, or the message, in `result`. */
static bool describe(const uint8_t *file, size_t size, problem_t *result)
{
    score_t score = {0};
    *result = (problem_t){""};
    bool ok = midi_parse(file, size, &score, result);
    for (size_t i = 0, used = strlen(result->text); i < score.count && used < sizeof result->text;
         i++) {
        const note_t *note = &score.notes[i];
        used += (size_t)snprintf(result->text + used, sizeof result->text - used, "%s%d@%g+%g",
                                 i      ? " "
                                 : used ? "; "
                                        : "",
                                 note->key, note->start, note->end - note->start);
    }
    score_free(&score);
    return ok;
}

static void save(const char *folder, const uint8_t *file, size_t size)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.mid", folder, tap_count);
    FILE *stream = fopen(path, "wb");
    if (!stream || fwrite(file, 1, size, stream) != size || fclose(stream) != 0) {
        perror(path);
        exit(1);
    }
}

static void try_example(const example_t *example, bool valid, const char *folder)
{
    uint8_t file[MAX_FILE];
    size_t size = assemble(example->file, file);
    if (folder)
        save(folder, file, size);
    problem_t result;
    bool parsed = describe(file, size, &result);
    bool same = valid ? strcmp(result.text, example->result) == 0
                      : strstr(result.text, example->result) != NULL;
    check(parsed == valid && same, "%s: %s", example->name, result.text);
}

/* Only the last end of track may go unremarked. */
static void try_every_cut(const char *name, const char *text, size_t shortest)
{
    uint8_t file[MAX_FILE];
    size_t size = assemble(text, file), cut = shortest;
    problem_t whole, result;
    describe(file, size, &whole);
    for (; cut < size; cut++) {
        bool parsed = describe(file, cut, &result);
        if (cut < size - 4 ? !strstr(result.text, "truncated")
                           : !parsed || strcmp(result.text, whole.text) != 0)
            break;
    }
    check(cut == size, "%s is called truncated wherever a note is cut: %zu of %zu", name, cut,
          size);
}

static void try_every_length(void)
{
    enum { FIRST_LENGTH = 21 };
    uint8_t file[MAX_FILE];
    size_t size = assemble(HEADER("0001 0002 0060") TRACK(BEAT_OF_C BEAT_OF_C)
                               TRACK("00ff0104'MTrk' 00914040 60814000"),
                           file);
    int first = file[FIRST_LENGTH], wrong = 0;
    for (int both = 0; both < 64 * 64; both++) {
        problem_t result;
        file[FIRST_LENGTH] = (uint8_t)(both / 64);
        file[FIRST_LENGTH + first + 8] = (uint8_t)(both % 64);
        wrong += !describe(file, size, &result) ||
                 strcmp(result.text, "60@0+0.5 64@0+0.5 60@0.5+0.5") != 0;
    }
    check(wrong == 0, "whole tracks are read whatever their stated lengths: %d were not", wrong);
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : NULL;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        try_example(&good[i], true, folder);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        try_example(&bad[i], false, folder);
    try_every_cut("a MIDI file", HEADER("0001 0002 0060") TRACK(BEAT_OF_C) TRACK(BEAT_OF_C), 4);
    try_every_cut("an RMID file", "'RIFF'['RMID' 'data'[" ONE_TRACK(BEAT_OF_C) "]]", 12);
    try_every_length();
    return done_testing();
}
