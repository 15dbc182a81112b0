#include "output.h"
#include "synth.h"

#include <endian.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAV_HEADER = 44 };

typedef struct {
    int64_t frame;
    size_t note;
} onset_t;

static bool cannot_write(const output_t *output, int error, problem_t *problem)
{
    return fail(problem, "cannot write %s: %s", output->path, strerror(error));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A file that is sent to standard output has it to itself: the text moves to standard error. */
static void make_way_for(int descriptor)
{
    struct stat ours, standard;
    if (fstat(descriptor, &ours) == 0 && !S_ISCHR(ours.st_mode) &&
        fstat(STDOUT_FILENO, &standard) == 0 && same_file(&ours, &standard))
        dup2(STDERR_FILENO, STDOUT_FILENO);
}

static bool open_file(output_t *output, problem_t *problem)
{
    return output->replacement.file || replacement_open(&output->replacement, output->path) ||
           cannot_write(output, errno, problem);
}

bool output_prepare(output_t *output, const char *path, problem_t *problem)
{
    output->path = path;
    if (!path)
        return true;
    if (file_opens_with(path, "MThd") && file_opens_with(path, "MTrk"))
        return fail(problem, "%s: the output would overwrite a MIDI file", path);
    if (!replacement_is_stream(path))
        return replacement_check(path) || cannot_write(output, errno, problem);
    if (!open_file(output, problem))
        return false;
    make_way_for(fileno(output->replacement.file));
    return true;
}

static bool finish(output_t *output, problem_t *problem)
{
    return replacement_commit(&output->replacement) || cannot_write(output, errno, problem);
}

static void put_number(FILE *file, uint32_t value, int size)
{
    for (int i = 0; i < size; i++)
        putc((int)(value >> 8 * i & 0xFF), file);
}

static void put_header(FILE *file, uint32_t data_size)
{
    fputs("RIFF", file);
    put_number(file, WAV_HEADER - 8 + data_size, 4);
    fputs("WAVEfmt ", file);
    put_number(file, 16, 4); /* the size of this chunk */
    put_number(file, 1, 2);  /* PCM */
    put_number(file, 2, 2);  /* channels */
    put_number(file, SYNTH_RATE, 4);
    put_number(file, SYNTH_RATE * sizeof(frame_t), 4);
    put_number(file, sizeof(frame_t), 2);
    put_number(file, 16, 2); /* bits in a sample */
    fputs("data", file);
    put_number(file, data_size, 4);
}

static void put_block(FILE *file, synth_t *synth)
{
    frame_t block[SYNTH_BLOCK];
    synth_render(synth, block);
    for (int i = 0; i < SYNTH_BLOCK; i++)
        block[i] = (frame_t){(int16_t)htole16(block[i].left), (int16_t)htole16(block[i].right)};
    fwrite(block, sizeof block, 1, file);
}

static int compare_onsets(const void *left, const void *right)
{
    const onset_t *a = left, *b = right;
    return (a->frame > b->frame) - (a->frame < b->frame);
}

/* Puts the notes in the order in which they were played, and returns the frames that they fill. */
static int64_t place_notes(const score_t *score, const played_t *played, onset_t *onsets)
{
    double end = 0;
    for (size_t i = 0; i < score->count; i++) {
        double onset = fmax(score->notes[i].start + played[i].lateness, 0);
        onsets[i] = (onset_t){llround(onset * SYNTH_RATE), i};
        end = fmax(end, onset + score->notes[i].length);
    }
    qsort(onsets, score->count, sizeof *onsets, compare_onsets);
    return (llround((end + SYNTH_RELEASE) * SYNTH_RATE) / SYNTH_BLOCK + 2) * SYNTH_BLOCK;
}

bool output_wav(output_t *output, const score_t *score, const played_t *played, int nodes,
                size_t voices, problem_t *problem)
{
    if (!open_file(output, problem))
        return false;
    onset_t *onsets = calloc(score->count + 1, sizeof *onsets);
    if (!onsets)
        return cannot_write(output, ENOMEM, problem);
    int64_t frames = place_notes(score, played, onsets);
    int error = frames > (int64_t)((UINT32_MAX - WAV_HEADER) / sizeof(frame_t)) ? EFBIG : 0;
    if (!error)
        put_header(output->replacement.file, (uint32_t)((uint64_t)frames * sizeof(frame_t)));
    synth_t synth;
    synth_init(&synth, voices);
    for (size_t next = 0; synth.position < frames && !error && !ferror(output->replacement.file);) {
        for (; next < score->count && onsets[next].frame < synth.position + SYNTH_BLOCK; next++) {
            size_t i = onsets[next].note;
            double pan = (played[i].node + 0.5) / nodes;
            if (!synth_start(&synth, &score->notes[i], onsets[next].frame, pan))
                error = ENOMEM;
        }
        put_block(output->replacement.file, &synth);
    }
    synth_free(&synth);
    free(onsets);
    return error ? cannot_write(output, error, problem) : finish(output, problem);
}

bool output_log(output_t *output, const score_t *score, const played_t *played, problem_t *problem)
{
    if (!open_file(output, problem))
        return false;
    fputs("start_s,length_s,channel,key,velocity,node,lateness_us\n", output->replacement.file);
    for (size_t i = 0; i < score->count; i++) {
        const note_t *note = &score->notes[i];
        fprintf(output->replacement.file, "%.6f,%.6f,%d,%d,%d,%.0f,%.3f\n", note->start,
                note->length, note->channel + 1, note->key, note->velocity, played[i].node,
                played[i].lateness * 1e6);
    }
    return finish(output, problem);
}
