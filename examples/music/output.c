#include "output.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAV_HEADER = 44 };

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

static void put_block(FILE *file, mixer_t *mixer)
{
    frame_t block[SYNTH_BLOCK];
    mixer_render(mixer, block);
    for (int i = 0; i < SYNTH_BLOCK; i++)
        block[i] = (frame_t){(int16_t)htole16(block[i].left), (int16_t)htole16(block[i].right)};
    fwrite(block, sizeof block, 1, file);
}

bool output_wav(output_t *output, mixer_t *mixer, problem_t *problem)
{
    if (!open_file(output, problem))
        return false;
    if (mixer->frames > (int64_t)((UINT32_MAX - WAV_HEADER) / sizeof(frame_t)))
        return cannot_write(output, EFBIG, problem);
    FILE *file = output->replacement.file;
    put_header(file, (uint32_t)((uint64_t)mixer->frames * sizeof(frame_t)));
    while (mixer->position < mixer->frames && !ferror(file))
        put_block(file, mixer);
    return finish(output, problem);
}

bool output_log(output_t *output, const score_t *score, const played_t *played, problem_t *problem)
{
    if (!open_file(output, problem))
        return false;
    fputs("start_s,length_s,channel,key,velocity,node,lateness_us\n", output->replacement.file);
    for (size_t i = 0; i < score->count; i++) {
        const note_t *note = &score->notes[i];
        fprintf(output->replacement.file, "%.6f,%.6f,%d,%d,%d,%.0f,%.3f\n", note->start,
                note->end - note->start, note->channel + 1, note->key, note->velocity,
                played[i].node, played[i].lateness * 1e6);
    }
    return finish(output, problem);
}
