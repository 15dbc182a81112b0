#include "stream.h"

#include <math.h>

/*
 * Readings are averaged over about this many blocks, 0.7 s. That smooths a card which reports its
 * position coarsely, and trails one that is off by 200 ppm by only 0.15 ms.
 */
enum { MEMORY = 128 };

void stream_init(stream_t *stream, size_t voices, double latency)
{
    *stream = (stream_t){.latency = latency};
    synth_init(&stream->synth, voices);
}

void stream_observe(stream_t *stream, double now, double queued)
{
    double played = (double)stream->synth.position - queued;
    double epoch = now + stream->latency - played / SYNTH_RATE;
    if (stream->readings < MEMORY)
        stream->readings++;
    stream->epoch += (epoch - stream->epoch) / stream->readings;
}

void stream_restart(stream_t *stream)
{
    stream->readings = 0;
}

bool stream_add(stream_t *stream, const note_t *note, double heard_at)
{
    int64_t frame = llround((heard_at - stream->epoch) * SYNTH_RATE);
    stream->late_notes += frame < stream->synth.position;
    return synth_start(&stream->synth, note, frame, 0.5);
}
