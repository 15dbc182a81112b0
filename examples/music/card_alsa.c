#include "card.h"
#include "stream.h"
#include "timebase.h"

#include <alsa/asoundlib.h>
#include <pthread.h>
#include <stdatomic.h>

#define BUFFER_SECONDS 0.08
#define SPARE_NOTICE 0.02    /* covers the block in hand, and the error of the card's readings */
#define SLOWEST_READING 1e-3 /* a reading that took longer was interrupted, and is not used */
#define LONGEST_STALL 2.0

struct card {
    snd_pcm_t *pcm;
    double notice;
    bool clockless; /* a file or the null device, which takes frames as fast as they come */
    double started;
    pthread_t feeder;
    atomic_bool closing;
    atomic_int error, breaks;
    pthread_mutex_t lock; /* guards the stream */
    stream_t stream;
};

/* ALSA would print a page of its own about a missing card. */
static void ignore_message(const char *file, int line, const char *function, int error,
                           const char *format, ...)
{
    (void)file, (void)line, (void)function, (void)error, (void)format;
}

static int write_block(card_t *card, const frame_t *block)
{
    double give_up = host_time() + LONGEST_STALL;
    for (snd_pcm_sframes_t done = 0; done < SYNTH_BLOCK;) {
        snd_pcm_sframes_t written = snd_pcm_writei(card->pcm, block + done, SYNTH_BLOCK - done);
        if (written > 0) {
            done += written;
        } else if (host_time() > give_up) {
            return -ETIMEDOUT;
        } else if (written == 0 || written == -EAGAIN) {
            snd_pcm_wait(card->pcm, 100);
        } else {
            int error = snd_pcm_recover(card->pcm, (int)written, 1);
            if (error < 0)
                return error;
            card->breaks++;
            pthread_mutex_lock(&card->lock);
            stream_restart(&card->stream);
            pthread_mutex_unlock(&card->lock);
        }
    }
    return 0;
}

static void take_reading(card_t *card)
{
    snd_pcm_sframes_t queued;
    double before = host_time();
    if (snd_pcm_state(card->pcm) != SND_PCM_STATE_RUNNING || snd_pcm_delay(card->pcm, &queued) < 0)
        return;
    double now = host_time();
    pthread_mutex_lock(&card->lock);
    if (now - before < SLOWEST_READING || card->stream.readings == 0)
        stream_observe(&card->stream, now, (double)queued);
    pthread_mutex_unlock(&card->lock);
}

static int feed_block(card_t *card)
{
    frame_t block[SYNTH_BLOCK];
    pthread_mutex_lock(&card->lock);
    stream_render(&card->stream, block);
    pthread_mutex_unlock(&card->lock);
    return write_block(card, block);
}

static double seconds_rendered(const card_t *card)
{
    return (double)card->stream.position / SYNTH_RATE;
}

static void *feed(void *context)
{
    card_t *card = context;
    while (!card->closing && !card->error) {
        int error = feed_block(card);
        if (error < 0)
            card->error = error;
        else if (card->clockless)
            host_sleep(card->started + seconds_rendered(card) - BUFFER_SECONDS - host_time());
        else
            take_reading(card);
    }
    return NULL;
}

/* Fills the buffer with silence, and learns from that how far ahead of the ear the stream runs. */
static int prime(card_t *card)
{
    snd_pcm_uframes_t buffer, period;
    int error = snd_pcm_get_params(card->pcm, &buffer, &period);
    while (error >= 0 && card->stream.position <= (int64_t)buffer)
        error = feed_block(card);
    if (error < 0)
        return error;
    snd_pcm_sframes_t queued = 0;
    card->clockless = snd_pcm_delay(card->pcm, &queued) == 0 && queued == 0;
    if (card->clockless)
        queued = (snd_pcm_sframes_t)card->stream.position;
    card->started = host_time();
    stream_observe(&card->stream, card->started, (double)queued);
    double ahead = (double)(queued > (snd_pcm_sframes_t)buffer ? queued : (long)buffer);
    card->notice = (ahead + (double)period) / SYNTH_RATE + card->stream.latency + SPARE_NOTICE;
    return 0;
}

static void release(card_t *card)
{
    if (card->pcm)
        snd_pcm_close(card->pcm);
    snd_config_update_free_global();
    stream_free(&card->stream);
    pthread_mutex_destroy(&card->lock);
    free(card);
}

card_t *card_open(const char *device, synth_t *synth, double latency, problem_t *problem)
{
    card_t *card = calloc(1, sizeof *card);
    if (!card) {
        explain(problem, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&card->lock, NULL);
    stream_init(&card->stream, synth, latency);
    snd_lib_error_set_handler(ignore_message);
    int error = snd_pcm_open(&card->pcm, device, SND_PCM_STREAM_PLAYBACK, SND_PCM_NONBLOCK);
    if (error >= 0)
        error = snd_pcm_set_params(card->pcm, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, 2,
                                   SYNTH_RATE, 1, (unsigned)(BUFFER_SECONDS * 1e6));
    if (error >= 0)
        error = prime(card);
    if (error >= 0)
        error = -pthread_create(&card->feeder, NULL, feed, card);
    if (error >= 0)
        return card;
    explain(problem, "cannot play on ALSA device \"%s\": %s", device, snd_strerror(error));
    release(card);
    return NULL;
}

double card_notice(const card_t *card)
{
    return card->notice;
}

void card_play(card_t *card, const message_t *message, bool own, double heard_at)
{
    pthread_mutex_lock(&card->lock);
    if (!stream_add(&card->stream, message, own, heard_at))
        card->error = -ENOMEM;
    pthread_mutex_unlock(&card->lock);
}

bool card_status(card_t *card, int *glitches, problem_t *problem)
{
    pthread_mutex_lock(&card->lock);
    *glitches = card->breaks + card->stream.late_notes;
    pthread_mutex_unlock(&card->lock);
    int error = card->error;
    return !error || fail(problem, "the sound card failed: %s", snd_strerror(error));
}

void card_close(card_t *card)
{
    if (!card)
        return;
    card->closing = true;
    pthread_join(card->feeder, NULL);
    release(card);
}
