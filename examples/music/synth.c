#include "synth.h"

#include <math.h>
#include <stdlib.h>

enum { ATTACK_FRAMES = SYNTH_RATE / 200, RELEASE_FRAMES = (int)(SYNTH_RELEASE * SYNTH_RATE) };
enum { FRACTION_BITS = 22, HIGHEST_OVERTONE = 4 };

#define SUSTAIN 0.25F /* the part of a tone that does not decay */
#define KNEE 0.8F     /* the level above which the mix is compressed instead of clipped */

struct voice {
    int64_t start, release; /* frames */
    uint32_t phase, phase_step;
    float left, right;
    float body, body_decay;
    float brightness, brightness_decay;
    bool drum;
    float rumble;
};

void synth_init(synth_t *synth, size_t voices)
{
    *synth = (synth_t){.gain = fminf(0.4F, 0.7F / sqrtf((float)voices + 1))};
    for (int i = 0; i <= SYNTH_TABLE; i++) {
        double angle = 2 * M_PI * i / SYNTH_TABLE;
        synth->sine[i] = (float)sin(angle);
        synth->overtones[i] =
            (float)(0.4 * sin(2 * angle) + 0.18 * sin(3 * angle) + 0.07 * sin(4 * angle));
    }
}

void synth_free(synth_t *synth)
{
    free(synth->voices);
    synth->voices = NULL;
    synth->count = synth->capacity = 0;
}

static float decay_over(double seconds)
{
    return (float)exp(-1 / (seconds * SYNTH_RATE));
}

bool synth_start(synth_t *synth, const note_t *note, int64_t frame, double pan)
{
    voice_t *voices = make_room(synth->voices, &synth->capacity, synth->count, sizeof *voices);
    if (!voices)
        return false;
    synth->voices = voices;
    bool drum = note->channel == DRUM_CHANNEL;
    double hertz = 440 * exp2((note->key - 69) / 12.0);
    double level = synth->gain * pow(note->velocity / 127.0, 1.5);
    int64_t start = frame > synth->position ? frame : synth->position;
    voices[synth->count++] = (voice_t){
        .start = start,
        .release = start + (drum ? 0 : llround(note->length * SYNTH_RATE)),
        .phase_step = (uint32_t)(hertz / SYNTH_RATE * 0x1p32),
        .left = (float)(level * cos(pan * M_PI / 2)),
        .right = (float)(level * sin(pan * M_PI / 2)),
        .body = 1 - SUSTAIN,
        .body_decay = decay_over(0.6),
        .brightness = hertz * HIGHEST_OVERTONE < SYNTH_RATE / 2.0 ? 1 : 0, /* or it would alias */
        .brightness_decay = decay_over(0.9),
        .drum = drum,
    };
    return true;
}

/* Rises from 0 to 1 with no corner at either end, since a corner is heard as a click. */
static float ramp(int64_t frames, int length)
{
    if (frames >= length)
        return 1;
    float x = (float)frames / (float)length;
    return x * x * (3 - 2 * x);
}

static float look_up(const float *table, uint32_t phase)
{
    const float *pair = &table[phase >> FRACTION_BITS];
    float fraction = (float)(phase & ((1U << FRACTION_BITS) - 1)) / (1U << FRACTION_BITS);
    return pair[0] + (pair[1] - pair[0]) * fraction;
}

static float next_tone(const synth_t *synth, voice_t *voice)
{
    float wave = look_up(synth->sine, voice->phase) +
                 voice->brightness * look_up(synth->overtones, voice->phase);
    voice->phase += voice->phase_step;
    voice->body *= voice->body_decay;
    voice->brightness *= voice->brightness_decay;
    return wave * (SUSTAIN + voice->body);
}

/* A drum's key names an instrument, not a pitch: each is a tap of low-passed noise. */
static float next_noise(voice_t *voice)
{
    voice->phase = voice->phase * 1664525 + (voice->phase_step | 1);
    voice->rumble += 0.1F * ((float)voice->phase * 0x1p-30F - 2 - voice->rumble);
    return voice->rumble;
}

/* Adds one block of the voice to the mix, and says whether it has more. */
static bool mix_voice(const synth_t *synth, voice_t *voice, float mix[SYNTH_BLOCK][2])
{
    int64_t end = voice->release + RELEASE_FRAMES, block_end = synth->position + SYNTH_BLOCK;
    int64_t frame = voice->start > synth->position ? voice->start : synth->position;
    for (; frame < end && frame < block_end; frame++) {
        float sample = voice->drum ? next_noise(voice) : next_tone(synth, voice);
        sample *= ramp(frame - voice->start, ATTACK_FRAMES) * ramp(end - frame, RELEASE_FRAMES);
        mix[frame - synth->position][0] += sample * voice->left;
        mix[frame - synth->position][1] += sample * voice->right;
    }
    /* Left to decay further, these would become denormal numbers, which are slow. */
    if (voice->body < 1e-6F)
        voice->body = 0;
    if (voice->brightness < 1e-6F)
        voice->brightness = 0;
    return end > block_end;
}

static int16_t to_sample(float level)
{
    float excess = fabsf(level) - KNEE;
    if (excess > 0)
        level = copysignf(KNEE + (1 - KNEE) * tanhf(excess / (1 - KNEE)), level);
    return (int16_t)(level * INT16_MAX);
}

void synth_render(synth_t *synth, frame_t block[SYNTH_BLOCK])
{
    float mix[SYNTH_BLOCK][2] = {{0}};
    size_t kept = 0;
    for (size_t i = 0; i < synth->count; i++)
        if (mix_voice(synth, &synth->voices[i], mix))
            synth->voices[kept++] = synth->voices[i];
    synth->count = kept;
    for (int i = 0; i < SYNTH_BLOCK; i++)
        block[i] = (frame_t){to_sample(mix[i][0]), to_sample(mix[i][1])};
    synth->position += SYNTH_BLOCK;
}
