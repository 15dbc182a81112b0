#include "tone.h"

#include <math.h>
#include <stdlib.h>

enum { ATTACK_FRAMES = SYNTH_RATE / 200, RELEASE_FRAMES = (int)(TONE_RELEASE * SYNTH_RATE) };
enum { TABLE = 1024, FRACTION_BITS = 22, HIGHEST_OVERTONE = 4 };

/* Controllers. */
enum { DATA_ENTRY = 6, VOLUME = 7, PAN = 10, EXPRESSION = 11, DATA_ENTRY_FINE = 38 };
enum { NRPN_LOW = 98, NRPN_HIGH, RPN_LOW, RPN_HIGH };
enum { ALL_SOUND_OFF = 120, RESET_CONTROLLERS = 121, ALL_NOTES_OFF = 123 };

enum { USUAL_VOLUME = 100, BEND_CENTRE = 8192, RPN_BEND_RANGE = 0, RPN_NONE = 0x3FFF };

#define SUSTAIN 0.25F /* the part of a tone that does not decay while its key is down */
#define GLIDE 0.005F  /* how much of a change in level is made up at each frame: a step clicks */
#define SILENT 1e-6F

typedef struct {
    int volume, expression, bend, rpn;
    double pan, bend_range; /* from 0 for left to 1; semitones */
    bool pedal;
} channel_t;

typedef struct {
    uint32_t note;
    uint8_t channel, key, velocity;
    enum { HELD, PEDALLED, FADING } state;
    int64_t age, ends_at; /* frames */
    uint32_t phase, phase_step;
    float level[2], wanted_level[2];
    float sustain, body, brightness, rumble;
} voice_t;

typedef struct {
    synth_t synth;
    double gain;
    float body_decay, brightness_decay, pedal_decay;
    channel_t channels[CHANNELS];
    float sine[TABLE + 1], overtones[TABLE + 1];
    size_t count, capacity;
    voice_t voices[];
} tone_t;

static double hertz_of(const tone_t *tone, const voice_t *voice)
{
    const channel_t *channel = &tone->channels[voice->channel];
    double bend = channel->bend_range * channel->bend / BEND_CENTRE;
    return fmin(440 * exp2((voice->key + bend - 69) / 12), SYNTH_RATE / 2.0);
}

/* General MIDI's curve for volume and expression is the square. */
static void follow_channel(const tone_t *tone, voice_t *voice)
{
    const channel_t *channel = &tone->channels[voice->channel];
    double fader = (double)channel->volume / USUAL_VOLUME * channel->expression / 127;
    double level = tone->gain * pow(voice->velocity / 127.0, 1.5) * fader * fader;
    voice->wanted_level[0] = (float)(level * cos(channel->pan * M_PI / 2));
    voice->wanted_level[1] = (float)(level * sin(channel->pan * M_PI / 2));
    voice->phase_step = (uint32_t)(hertz_of(tone, voice) / SYNTH_RATE * 0x1p32);
}

static void fade(voice_t *voice)
{
    if (voice->state != FADING)
        voice->ends_at = voice->age + RELEASE_FRAMES;
    voice->state = FADING;
}

static void release(const tone_t *tone, voice_t *voice)
{
    if (!tone->channels[voice->channel].pedal)
        fade(voice);
    else if (voice->state == HELD)
        voice->state = PEDALLED;
}

/* With no room left, a note takes the place of the oldest. */
static void strike(tone_t *tone, const message_t *message)
{
    voice_t *voice = &tone->voices[0];
    if (tone->count < tone->capacity)
        voice = &tone->voices[tone->count++];
    else
        for (voice_t *other = voice; other < tone->voices + tone->count; other++)
            voice = other->age > voice->age ? other : voice;
    *voice = (voice_t){.note = message->note,
                       .channel = (uint8_t)message_channel(message),
                       .key = message->data[0],
                       .velocity = message->data[1],
                       .ends_at = INT64_MAX,
                       .sustain = SUSTAIN,
                       .body = 1 - SUSTAIN};
    follow_channel(tone, voice);
    voice->level[0] = voice->wanted_level[0];
    voice->level[1] = voice->wanted_level[1];
    bool would_alias = hertz_of(tone, voice) * HIGHEST_OVERTONE >= SYNTH_RATE / 2.0;
    voice->brightness = would_alias ? 0 : 1;
    if (voice->channel == DRUM_CHANNEL)
        fade(voice);
}

static void reset_controllers(channel_t *channel)
{
    channel->expression = 127;
    channel->bend = 0;
    channel->rpn = RPN_NONE;
    channel->pedal = false;
}

static void set_controller(channel_t *channel, int number, int value)
{
    if (number == VOLUME)
        channel->volume = value;
    else if (number == EXPRESSION)
        channel->expression = value;
    else if (number == PAN)
        channel->pan = fmax(value - 1, 0) / 126;
    else if (number == PEDAL)
        channel->pedal = value >= PEDAL_DOWN;
    else if (number == RPN_LOW)
        channel->rpn = (channel->rpn & ~0x7F) | value;
    else if (number == RPN_HIGH)
        channel->rpn = (channel->rpn & 0x7F) | value << 7;
    else if (number == NRPN_LOW || number == NRPN_HIGH)
        channel->rpn = RPN_NONE;
    else if (number == DATA_ENTRY && channel->rpn == RPN_BEND_RANGE)
        channel->bend_range = value;
    else if (number == DATA_ENTRY_FINE && channel->rpn == RPN_BEND_RANGE)
        channel->bend_range = floor(channel->bend_range) + fmin(value, 99) / 100;
    else if (number == RESET_CONTROLLERS)
        reset_controllers(channel);
}

static void affect_voice(const tone_t *tone, voice_t *voice, const message_t *message)
{
    int kind = message_kind(message), controller = kind == CONTROLLER ? message->data[0] : 0;
    bool struck_again = kind == NOTE_ON && message->data[0] == voice->key;
    if (controller == ALL_SOUND_OFF || (struck_again && voice->state == PEDALLED))
        fade(voice);
    else if (controller >= ALL_NOTES_OFF || voice->state == PEDALLED ||
             (kind == NOTE_OFF && message->note == voice->note))
        release(tone, voice);
    if (!message_is_note(message))
        follow_channel(tone, voice);
}

static void play(synth_t *synth, const message_t *message, bool own)
{
    tone_t *tone = (tone_t *)synth;
    int kind = message_kind(message);
    channel_t *channel = &tone->channels[message_channel(message)];
    if (kind == CONTROLLER)
        set_controller(channel, message->data[0], message->data[1]);
    else if (kind == PITCH_BEND)
        channel->bend = (message->data[1] << 7 | message->data[0]) - BEND_CENTRE;
    else if (!message_is_note(message))
        return;
    for (size_t i = 0; i < tone->count; i++)
        if (tone->voices[i].channel == message_channel(message))
            affect_voice(tone, &tone->voices[i], message);
    if (kind == NOTE_ON && own)
        strike(tone, message);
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

static float next_tone(const tone_t *tone, voice_t *voice)
{
    float wave = look_up(tone->sine, voice->phase) +
                 voice->brightness * look_up(tone->overtones, voice->phase);
    voice->phase += voice->phase_step;
    voice->body *= tone->body_decay;
    voice->brightness *= tone->brightness_decay;
    if (voice->state == PEDALLED)
        voice->sustain *= tone->pedal_decay;
    return wave * (voice->sustain + voice->body);
}

/* A drum's key names an instrument, not a pitch: each is a tap of low-passed noise. */
static float next_noise(voice_t *voice)
{
    voice->phase = voice->phase * 1664525 + (voice->phase_step | 1);
    voice->rumble += 0.1F * ((float)voice->phase * 0x1p-30F - 2 - voice->rumble);
    return voice->rumble;
}

/* Left to decay further, a level would become a denormal number, which is slow. */
static void settle(float *level, float at)
{
    if (fabsf(*level - at) < SILENT)
        *level = at;
}

/* Says whether the voice has more. */
static bool mix_voice(const tone_t *tone, voice_t *voice, float *left, float *right, int frames)
{
    for (int i = 0; i < frames && voice->age < voice->ends_at; i++, voice->age++) {
        float sample = voice->channel == DRUM_CHANNEL ? next_noise(voice) : next_tone(tone, voice);
        sample *=
            ramp(voice->age, ATTACK_FRAMES) * ramp(voice->ends_at - voice->age, RELEASE_FRAMES);
        for (int side = 0; side < 2; side++)
            voice->level[side] += GLIDE * (voice->wanted_level[side] - voice->level[side]);
        left[i] += sample * voice->level[0];
        right[i] += sample * voice->level[1];
    }
    settle(&voice->body, 0);
    settle(&voice->brightness, 0);
    for (int side = 0; side < 2; side++)
        settle(&voice->level[side], voice->wanted_level[side]);
    return voice->age < voice->ends_at && voice->sustain > SILENT;
}

static void render(synth_t *synth, float *left, float *right, int frames)
{
    tone_t *tone = (tone_t *)synth;
    size_t kept = 0;
    for (size_t i = 0; i < tone->count; i++)
        if (mix_voice(tone, &tone->voices[i], left, right, frames))
            tone->voices[kept++] = tone->voices[i];
    tone->count = kept;
}

static void close_tone(synth_t *synth)
{
    free(synth);
}

static float decay_over(double seconds)
{
    return (float)exp(-1 / (seconds * SYNTH_RATE));
}

synth_t *tone_open(size_t voices, double position)
{
    size_t capacity = 2 * voices + 2 * KEYS; /* late notes and the pedal add to the score's count */
    tone_t *tone = calloc(1, sizeof *tone + capacity * sizeof(voice_t));
    if (!tone)
        return NULL;
    *tone = (tone_t){
        .synth = {.play = play, .render = render, .close = close_tone, .tail = TONE_RELEASE},
        .gain = fmin(0.4, 0.7 / sqrt((double)voices + 1)),
        .body_decay = decay_over(0.6),
        .brightness_decay = decay_over(0.9),
        .pedal_decay = decay_over(2),
        .capacity = capacity};
    for (int i = 0; i < CHANNELS; i++) {
        tone->channels[i] = (channel_t){.volume = USUAL_VOLUME, .pan = position, .bend_range = 2};
        reset_controllers(&tone->channels[i]);
    }
    for (int i = 0; i <= TABLE; i++) {
        double angle = 2 * M_PI * i / TABLE;
        tone->sine[i] = (float)sin(angle);
        tone->overtones[i] =
            (float)(0.4 * sin(2 * angle) + 0.18 * sin(3 * angle) + 0.07 * sin(4 * angle));
    }
    return &tone->synth;
}
