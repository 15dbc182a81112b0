#include "stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/*
 * Readings are averaged over about this many blocks, 0.7 s. That smooths a card which reports its
 * position coarsely, and trails one that is off by 200 ppm by only 0.15 ms.
 */
enum { MEMORY = 128 };

void stream_init(stream_t *stream, synth_t *synth, double latency)
{
    *stream = (stream_t){.synth = synth, .latency = latency};
}

void stream_free(stream_t *stream)
{
    free(stream->cues);
}

void stream_observe(stream_t *stream, double now, double queued)
{
    double played = (double)stream->position - queued;
    double epoch = now + stream->latency - played / SYNTH_RATE;
    if (stream->readings < MEMORY)
        stream->readings++;
    stream->epoch += (epoch - stream->epoch) / stream->readings;
}

void stream_restart(stream_t *stream)
{
    stream->readings = 0;
}

bool stream_add(stream_t *stream, const message_t *message, bool own, double heard_at)
{
    if (stream->next > stream->count / 2) {
        stream->count -= stream->next;
        memmove(stream->cues, stream->cues + stream->next, stream->count * sizeof *stream->cues);
        stream->next = 0;
    }
    cue_t *cues = make_room(stream->cues, &stream->capacity, stream->count, sizeof *cues);
    if (!cues)
        return false;
    stream->cues = cues;
    cues[stream->count++] = (cue_t){message, own, heard_at};
    return true;
}

void stream_render(stream_t *stream, frame_t block[SYNTH_BLOCK])
{
    enum { UNNOTICED = 4 }; /* frames, by which a new reading may move a cue into the past */
    mix_t mix = {0};
    for (; stream->next < stream->count; stream->next++) {
        const cue_t *cue = &stream->cues[stream->next];
        int64_t frame = llround((cue->heard_at - stream->epoch) * SYNTH_RATE) - stream->position;
        if (frame >= SYNTH_BLOCK)
            break;
        stream->late_notes +=
            frame < -UNNOTICED && cue->own && message_kind(cue->message) == NOTE_ON;
        synth_play_at(stream->synth, &mix, frame, cue->message, cue->own);
    }
    synth_finish_block(stream->synth, &mix);
    mix_to_frames(&mix, block);
    stream->position += SYNTH_BLOCK;
}
