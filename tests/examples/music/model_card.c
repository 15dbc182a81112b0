/*
 * An ALSA plug-in that behaves like a sound card: it has a crystal of its own, a buffer that can
 * run dry, and a delay. It logs the time at which each sound after a silence would be heard.
 *
 * pcm.NAME { type model; log FILE; ppm DRIFT; reported_ms DELAY; hidden_ms DELAY }
 */
#define PIC /* ALSA's name for "in a shared object" */
#include "examples/music/timebase.h"

#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/timerfd.h>

enum { RATE = 44100, SILENCE = 200 /* frames */ };

typedef struct {
    snd_pcm_ioplug_t plug;
    FILE *log;
    double rate, reported, hidden, started;
    long written, quiet;
} model_t;

static long played(const model_t *model)
{
    return model->started > 0 ? (long)((host_time() - model->started) * model->rate) : 0;
}

static int start(snd_pcm_ioplug_t *plug)
{
    ((model_t *)plug)->started = host_time();
    return 0;
}

static int reset(snd_pcm_ioplug_t *plug)
{
    ((model_t *)plug)->started = 0;
    ((model_t *)plug)->written = 0;
    return 0;
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *plug)
{
    const model_t *model = (model_t *)plug;
    long position = played(model);
    return position > model->written ? -EPIPE : position;
}

static int delay(snd_pcm_ioplug_t *plug, snd_pcm_sframes_t *frames)
{
    const model_t *model = (model_t *)plug;
    *frames = model->written - played(model) + (long)(model->reported * RATE);
    return 0;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *plug, const snd_pcm_channel_area_t *areas,
                                  snd_pcm_uframes_t offset, snd_pcm_uframes_t size)
{
    model_t *model = (model_t *)plug;
    const int16_t *samples = (const int16_t *)areas->addr + 2 * offset;
    for (size_t i = 0; i < size; i++, model->written++) {
        double heard = (double)model->written / model->rate + model->reported + model->hidden;
        if (samples[2 * i] != 0 && model->quiet > SILENCE)
            fprintf(model->log, "%.6f\n", model->started + heard);
        model->quiet = samples[2 * i] != 0 ? 0 : model->quiet + 1;
    }
    return (snd_pcm_sframes_t)size;
}

static int woken(snd_pcm_ioplug_t *plug, struct pollfd *fds, unsigned count, unsigned short *events)
{
    (void)fds, (void)count;
    uint64_t ticks;
    *events = read(plug->poll_fd, &ticks, sizeof ticks) > 0 ? POLLOUT : 0;
    return 0;
}

static int finish(snd_pcm_ioplug_t *plug)
{
    close(plug->poll_fd);
    return fclose(((model_t *)plug)->log);
}

static double setting(snd_config_t *config, const char *name)
{
    snd_config_t *entry;
    double value = 0;
    if (snd_config_search(config, name, &entry) == 0)
        snd_config_get_ireal(entry, &value);
    return value;
}

static const snd_pcm_ioplug_callback_t callbacks = {.start = start,
                                                    .stop = reset,
                                                    .prepare = reset,
                                                    .pointer = pointer,
                                                    .delay = delay,
                                                    .transfer = transfer,
                                                    .poll_revents = woken,
                                                    .close = finish};

static void describe_hardware(snd_pcm_ioplug_t *plug)
{
    const unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED, format = SND_PCM_FORMAT_S16;
    snd_pcm_ioplug_set_param_list(plug, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
    snd_pcm_ioplug_set_param_list(plug, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    snd_pcm_ioplug_set_param_minmax(plug, SND_PCM_IOPLUG_HW_CHANNELS, 2, 2);
    snd_pcm_ioplug_set_param_minmax(plug, SND_PCM_IOPLUG_HW_RATE, RATE, RATE);
    snd_pcm_ioplug_set_param_minmax(plug, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 1024, 16384);
    snd_pcm_ioplug_set_param_minmax(plug, SND_PCM_IOPLUG_HW_PERIODS, 2, 16);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): ALSA chooses the name. */
SND_PCM_PLUGIN_DEFINE_FUNC(model)
{
    (void)root;
    static model_t model;
    snd_config_t *entry;
    const char *path;
    if (snd_config_search(conf, "log", &entry) < 0 || snd_config_get_string(entry, &path) < 0)
        return -EINVAL;
    model = (model_t){.plug = {.version = SND_PCM_IOPLUG_VERSION,
                               .name = "modelled card",
                               .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA,
                               .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
                               .poll_events = POLLIN,
                               .callback = &callbacks},
                      .log = fopen(path, "w"),
                      .rate = RATE * (1 + setting(conf, "ppm") / 1e6),
                      .reported = setting(conf, "reported_ms") / 1e3,
                      .hidden = setting(conf, "hidden_ms") / 1e3};
    const struct itimerspec ticking = {{0, 5000000}, {0, 5000000}};
    if (!model.log || timerfd_settime(model.plug.poll_fd, 0, &ticking, NULL) < 0)
        return -errno;
    int error = snd_pcm_ioplug_create(&model.plug, name, stream, mode);
    if (error < 0)
        return error;
    describe_hardware(&model.plug);
    *pcmp = model.plug.pcm;
    return 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): ALSA chooses the name. */
SND_PCM_PLUGIN_SYMBOL(model)
