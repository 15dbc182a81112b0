/*
 * usage: listen FILE.wav <LOG.csv
 * Checks a recording against notes, sharing no code with the synthesiser. It prints how many have
 * the right pitch and onset, and fails if any is wrong, or if there is a click or a stray sound.
 */
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RATE = 44100, MAX_NOTES = 4096, MAX_FRAMES = RATE * 120, HEADER = 44 };

#define TAIL 0.09         /* seconds for which a note may outlast its length */
#define ONSET_ERROR 0.001 /* seconds */
#define AUDIBLE 0.0005

typedef struct {
    double onset, length, hertz;
} expected_t;

static expected_t notes[MAX_NOTES];
static float sound[MAX_FRAMES];
static int note_count;
static long frames;

static long little_endian(const uint8_t *at)
{
    return at[0] | at[1] << 8 | at[2] << 16 | (long)at[3] << 24;
}

static bool read_wav(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    uint8_t header[HEADER] = {0}, frame[4];
    bool whole = fread(header, HEADER, 1, file) == 1;
    while (frames < MAX_FRAMES && fread(frame, sizeof frame, 1, file) == 1) {
        int sum = (int16_t)(frame[0] | frame[1] << 8) + (int16_t)(frame[2] | frame[3] << 8);
        sound[frames++] = (float)sum / 65536;
    }
    fclose(file);
    return whole && memcmp(header, "RIFF", 4) == 0 &&
           memcmp(header + 8, "WAVEfmt \20\0\0\0\1\0\2\0", 16) == 0 &&
           little_endian(header + 24) == RATE && little_endian(header + 40) == frames * 4 &&
           little_endian(header + 4) == frames * 4 + HEADER - 8;
}

static void read_notes(void)
{
    for (char line[256]; note_count < MAX_NOTES && fgets(line, sizeof line, stdin);) {
        double start, length, key, lateness;
        if (sscanf(line, "%lf,%lf,%*d,%lf,%*d,%*d,%lf", &start, &length, &key, &lateness) == 4)
            notes[note_count++] =
                (expected_t){start + lateness / 1e6, length, 440 * pow(2, (key - 69) / 12)};
    }
}

static double sample_at(long frame)
{
    return frame >= 0 && frame < frames ? sound[frame] : 0;
}

/* The amplitude of one frequency, under a Hann window. */
static double amplitude(double hertz, double from, double length)
{
    long first = lround(from * RATE), count = lround(length * RATE);
    double complex sum = 0, probe = 1, window = 1;
    double complex probe_step = cexp(2 * M_PI * I * hertz / RATE);
    double complex window_step = cexp(2 * M_PI * I / (double)count);
    for (long i = 0; i < count; i++, probe *= probe_step, window *= window_step)
        sum += sample_at(first + i) * (1 - creal(window)) * probe;
    return 2 * cabs(sum) / (double)count;
}

/* Whether another note is heard between two times: any if `hertz` is 0, else one near that. */
static bool other_sound(const expected_t *note, double from, double to, double hertz)
{
    for (const expected_t *other = notes; other < notes + note_count; other++) {
        if (other == note || other->onset >= to || other->onset + other->length + TAIL <= from)
            continue;
        for (int harmonic = 1; harmonic <= 4; harmonic++)
            if (hertz == 0 || fabs(other->hertz * harmonic - hertz) < 25)
                return true;
    }
    return false;
}

/* It must be a peak against the quarter tones, unless another note might cancel or mask it. */
static bool pitch_is_right(const expected_t *note)
{
    double level = amplitude(note->hertz, note->onset, note->length);
    if (other_sound(note, note->onset, note->onset + note->length, note->hertz))
        return level > AUDIBLE;
    return level > 0.01 && level > amplitude(note->hertz * 1.03, note->onset, note->length) &&
           level > amplitude(note->hertz / 1.03, note->onset, note->length);
}

/* After silence the first sound is timed. Among other notes, the pitch must rise at the onset. */
static bool onset_is_right(const expected_t *note)
{
    double onset = note->onset;
    if (!other_sound(note, onset - 0.01, onset - ONSET_ERROR, 0)) {
        long frame = lround((onset - 0.01) * RATE);
        while (frame < frames && fabs(sample_at(frame)) < AUDIBLE)
            frame++;
        return fabs((double)frame / RATE - onset) < ONSET_ERROR;
    }
    return other_sound(note, onset - 0.1, onset + 0.1, note->hertz) ||
           amplitude(note->hertz, onset, 0.1) > 10 * amplitude(note->hertz, onset - 0.1, 0.1);
}

/* The fourth difference all but removes tones, and magnifies a step or a corner. */
static double worst_click(void)
{
    double worst = 0;
    for (long i = 0; i < frames + 4; i++)
        worst = fmax(worst, fabs(sample_at(i) - 4 * sample_at(i - 1) + 6 * sample_at(i - 2) -
                                 4 * sample_at(i - 3) + sample_at(i - 4)));
    return worst;
}

static int stray_sounds(void)
{
    int count = 0;
    for (long i = 0; i < frames; i += 97) {
        double time = (double)i / RATE;
        count += sound[i] != 0 && !other_sound(NULL, time, time + ONSET_ERROR, 0);
    }
    return count;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !read_wav(argv[1])) {
        puts("not a whole 44.1 kHz stereo WAV");
        return 1;
    }
    read_notes();
    int pitches = 0, onsets = 0, strays = stray_sounds();
    for (int i = 0; i < note_count; i++) {
        pitches += pitch_is_right(&notes[i]);
        onsets += onset_is_right(&notes[i]);
    }
    double click = worst_click();
    printf("%d notes, %d pitches, %d onsets, %d strays, click %.4f\n", note_count, pitches, onsets,
           strays, click);
    return pitches < note_count || onsets < note_count || strays > 0 || click > 0.005;
}
