/* FluidSynth brings dozens of libraries with it, so it is loaded only when it is wanted. */
#include "fluid.h"

#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fluidsynth.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libfluidsynth.so.3"
#define TAIL 3.0 /* seconds, for a cymbal or the reverberation */

/* clang-format off */
#define EACH_FUNCTION(X)                                                                           \
    X(new_fluid_settings) X(delete_fluid_settings) X(new_fluid_synth) X(delete_fluid_synth)        \
    X(fluid_settings_setint) X(fluid_settings_setnum) X(fluid_settings_copystr)                    \
    X(fluid_set_log_function) X(fluid_is_soundfont) X(fluid_synth_sfload)                          \
    X(fluid_synth_noteon) X(fluid_synth_noteoff) X(fluid_synth_key_pressure) X(fluid_synth_cc)     \
    X(fluid_synth_program_change) X(fluid_synth_channel_pressure) X(fluid_synth_pitch_bend)        \
    X(fluid_synth_sysex) X(fluid_synth_write_float) X(fluid_synth_get_voicelist)                   \
    X(fluid_voice_get_id) X(fluid_voice_gen_set) X(fluid_voice_update_param)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FIND(name) found = found && (api.name = (__typeof__(name) *)dlsym(library, #name));

static struct {
    EACH_FUNCTION(DECLARE)
} api;

/* A note may take several of FluidSynth's voices, and keeps them while it fades. */
enum { FEWEST_VOICES = 256, VOICES_A_NOTE = 4, MOST_VOICES = VOICES_A_NOTE * SCORE_MAX_VOICES };

typedef struct {
    synth_t synth;
    fluid_settings_t *settings;
    fluid_synth_t *fluid;
    char soundfont[PATH_MAX];
    fluid_voice_t *before[MOST_VOICES + 1], *after[MOST_VOICES + 1]; /* each ends with NULL */
    unsigned ids[MOST_VOICES];                                       /* of those before */
} instruments_t;

static bool load_library(problem_t *problem)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool found = library != NULL;
    EACH_FUNCTION(FIND)
    if (!found)
        return fail(problem, "FluidSynth is not installed (libfluidsynth3): %s", dlerror());
    for (int level = FLUID_PANIC; level < LAST_LOG_LEVEL; level++)
        api.fluid_set_log_function(level, NULL, NULL);
    return true;
}

/* A voice that waits for its envelope to start costs no time. */
static void mute(fluid_voice_t *voice)
{
    enum { MOST_CENTIBELS = 1440, MOST_TIMECENTS = 5000 };
    api.fluid_voice_gen_set(voice, GEN_ATTENUATION, MOST_CENTIBELS);
    api.fluid_voice_update_param(voice, GEN_ATTENUATION);
    api.fluid_voice_gen_set(voice, GEN_VOLENVDELAY, MOST_TIMECENTS);
    api.fluid_voice_update_param(voice, GEN_VOLENVDELAY);
}

/*
 * Another node's note is struck too, and muted before it sounds. So a closed hi-hat there chokes an
 * open one here, and a key struck again ends what the pedal held, as on one synthesiser.
 */
static void strike_silently(instruments_t *self, int channel, int key, int velocity)
{
    size_t count = 0;
    api.fluid_synth_get_voicelist(self->fluid, self->before, MOST_VOICES, -1);
    for (; self->before[count]; count++)
        self->ids[count] = api.fluid_voice_get_id(self->before[count]);
    api.fluid_synth_noteon(self->fluid, channel, key, velocity);
    api.fluid_synth_get_voicelist(self->fluid, self->after, MOST_VOICES, -1);

    /* The lists keep their order, so each search starts where the last one succeeded. */
    size_t from = 0;
    for (fluid_voice_t **voice = self->after; *voice; voice++) {
        size_t i = from;
        while (i < count && self->before[i] != *voice)
            i++;
        if (i < count && self->ids[i] == api.fluid_voice_get_id(*voice))
            from = i + 1;
        else
            mute(*voice);
    }
    /* Changes to a voice reach the renderer only as a call on the synthesiser ends. */
    api.fluid_synth_get_voicelist(self->fluid, self->after, 1, -1);
}

static void play(synth_t *synth, const message_t *message, bool own)
{
    instruments_t *self = (instruments_t *)synth;
    int channel = message_channel(message), first = message->data[0], second = message->data[1];
    switch (message_kind(message)) {
    case NOTE_ON:
        if (own)
            api.fluid_synth_noteon(self->fluid, channel, first, second);
        else
            strike_silently(self, channel, first, second);
        break;
    case NOTE_OFF:
        api.fluid_synth_noteoff(self->fluid, channel, first);
        break;
    case KEY_PRESSURE:
        api.fluid_synth_key_pressure(self->fluid, channel, first, second);
        break;
    case CONTROLLER:
        api.fluid_synth_cc(self->fluid, channel, first, second);
        break;
    case PROGRAM:
        api.fluid_synth_program_change(self->fluid, channel, first);
        break;
    case CHANNEL_PRESSURE:
        api.fluid_synth_channel_pressure(self->fluid, channel, first);
        break;
    case PITCH_BEND:
        api.fluid_synth_pitch_bend(self->fluid, channel, second << 7 | first);
        break;
    default:
        api.fluid_synth_sysex(self->fluid, (const char *)message->data, message->size, NULL, NULL,
                              NULL, false);
    }
}

static void render(synth_t *synth, float *left, float *right, int frames)
{
    mix_t part;
    api.fluid_synth_write_float(((instruments_t *)synth)->fluid, frames, part.left, 0, 1,
                                part.right, 0, 1);
    for (int i = 0; i < frames; i++) {
        left[i] += part.left[i];
        right[i] += part.right[i];
    }
}

static void close_instruments(synth_t *synth)
{
    instruments_t *self = (instruments_t *)synth;
    api.delete_fluid_synth(self->fluid);
    api.delete_fluid_settings(self->settings);
    free(self);
}

/* FluidSynth would hand a file that is cut short to another loader, which prints its own errors. */
static bool check_soundfont(const char *path, const struct stat *status, problem_t *problem)
{
    uint32_t header[2] = {0}; /* "RIFF", and the length of what follows */
    if (!S_ISREG(status->st_mode) || !api.fluid_is_soundfont(path))
        return fail(problem, "%.400s is not a SoundFont (.sf2 or .sf3)", path);
    FILE *file = fopen(path, "rb");
    bool is_whole = file && fread(header, sizeof header, 1, file) == 1 &&
                    status->st_size - (off_t)sizeof header >= (off_t)le32toh(header[1]);
    if (file)
        fclose(file);
    return is_whole || fail(problem, "the SoundFont %.400s is truncated", path);
}

static bool find_soundfont(instruments_t *self, const char *named, problem_t *problem)
{
    char *path = self->soundfont;
    if (named)
        snprintf(path, sizeof self->soundfont, "%s", named);
    else
        api.fluid_settings_copystr(self->settings, "synth.default-soundfont", path,
                                   sizeof self->soundfont);
    struct stat status;
    if (stat(path, &status) == 0 && access(path, R_OK) == 0)
        return check_soundfont(path, &status, problem);
    return named ? fail(problem, "%.400s: %s", path, strerror(errno))
                 : fail(problem,
                        "there is no SoundFont (install timgm6mb-soundfont, or give --soundfont)");
}

static bool start(instruments_t *self, size_t voices, problem_t *problem)
{
    int polyphony = VOICES_A_NOTE * (int)voices;
    api.fluid_settings_setint(self->settings, "synth.polyphony",
                              polyphony > FEWEST_VOICES ? polyphony : FEWEST_VOICES);
    api.fluid_settings_setnum(self->settings, "synth.sample-rate", SYNTH_RATE);
    self->fluid = api.new_fluid_synth(self->settings);
    if (!self->fluid)
        return fail(problem, "FluidSynth does not start");
    return api.fluid_synth_sfload(self->fluid, self->soundfont, true) != FLUID_FAILED ||
           fail(problem, "the SoundFont %.400s is damaged", self->soundfont);
}

synth_t *fluid_open(const char *soundfont, size_t voices, problem_t *problem)
{
    if (!load_library(problem))
        return NULL;
    instruments_t *self = calloc(1, sizeof *self);
    if (!self || !(self->settings = api.new_fluid_settings())) {
        explain(problem, "out of memory");
        free(self);
        return NULL;
    }
    self->synth =
        (synth_t){.play = play, .render = render, .close = close_instruments, .tail = TAIL};
    if (find_soundfont(self, soundfont, problem) && start(self, voices, problem))
        return &self->synth;
    close_instruments(&self->synth);
    return NULL;
}

const char *fluid_soundfont(const synth_t *synth)
{
    return ((const instruments_t *)synth)->soundfont;
}
