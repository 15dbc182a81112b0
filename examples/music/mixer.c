#include "mixer.h"

#include "fluid.h"
#include "sequence.h"
#include "tone.h"

#include <math.h>

/* Each FluidSynth costs megabytes and a reverberation, so in a larger job neighbours share one. */
enum { MOST_FLUID_PARTS = 16 };

static bool add_part(mixer_t *mixer, synth_t *synth)
{
    if (synth)
        mixer->parts[mixer->part_count++] = (part_t){.synth = synth};
    else
        mixer_close(mixer);
    return synth != NULL;
}

bool mixer_open_tone(mixer_t *mixer, int nodes, size_t voices)
{
    mixer->nodes = nodes;
    for (int node = 0; node < nodes; node++)
        if (!add_part(mixer, tone_open(voices, (node + 0.5) / nodes)))
            return false;
    return true;
}

bool mixer_open_fluid(mixer_t *mixer, int nodes, const char *soundfont, size_t voices,
                      problem_t *problem)
{
    mixer->nodes = nodes;
    while (mixer->part_count < nodes && mixer->part_count < MOST_FLUID_PARTS)
        if (!add_part(mixer, fluid_open(soundfont, voices, problem)))
            return false;
    return true;
}

void mixer_close(mixer_t *mixer)
{
    while (mixer->part_count > 0)
        synth_close(mixer->parts[--mixer->part_count].synth);
}

static bool owns(const mixer_t *mixer, const part_t *part, const message_t *message)
{
    if (!message_is_note(message))
        return false;
    int node = (int)mixer->played[message->note].node;
    return part == &mixer->parts[node * mixer->part_count / mixer->nodes];
}

static void find_strike(const mixer_t *mixer, part_t *part, size_t from)
{
    const message_t *messages = mixer->sequence->items;
    while (from < mixer->sequence->count &&
           (message_kind(&messages[from]) != NOTE_ON || !owns(mixer, part, &messages[from])))
        from++;
    part->next_strike = from;
}

void mixer_start(mixer_t *mixer, const messages_t *sequence, const played_t *played)
{
    mixer->sequence = sequence;
    mixer->played = played;
    double latest = 0;
    for (size_t i = 0; i < sequence->count; i++)
        if (message_is_note(&sequence->items[i]))
            latest = fmax(latest, played[sequence->items[i].note].lateness);
    double end = sequence_length(sequence) + latest + mixer->parts[0].synth->tail;
    mixer->frames = (llround(end * SYNTH_RATE) / SYNTH_BLOCK + 2) * SYNTH_BLOCK;
    for (part_t *part = mixer->parts; part < mixer->parts + mixer->part_count; part++)
        find_strike(mixer, part, 0);
}

/*
 * Only a node's strikes were timed. The messages between two of them keep their order, and take the
 * smaller lateness, so that they hold up neither the next strike nor the end of a note.
 */
static double next_lateness(const mixer_t *mixer, const part_t *part)
{
    const message_t *messages = mixer->sequence->items, *message = &messages[part->next];
    double coming = part->next_strike < mixer->sequence->count
                        ? mixer->played[messages[part->next_strike].note].lateness
                        : INFINITY;
    if (part->next == part->next_strike)
        return coming;
    double lateness = fmin(part->lateness, coming);
    return owns(mixer, part, message) ? fmin(lateness, mixer->played[message->note].lateness)
                                      : lateness;
}

static void add_block(const mixer_t *mixer, part_t *part, mix_t *mix)
{
    for (; part->next < mixer->sequence->count; part->next++) {
        const message_t *message = &mixer->sequence->items[part->next];
        double lateness = next_lateness(mixer, part);
        int64_t frame = llround((message->time + lateness) * SYNTH_RATE) - mixer->position;
        if (frame >= SYNTH_BLOCK)
            break;
        synth_play_at(part->synth, mix, frame, message, owns(mixer, part, message));
        if (part->next == part->next_strike) {
            part->lateness = lateness;
            find_strike(mixer, part, part->next + 1);
        }
    }
    synth_finish_block(part->synth, mix);
}

void mixer_render(mixer_t *mixer, frame_t block[SYNTH_BLOCK])
{
    mix_t mix = {0};
    for (int i = 0; i < mixer->part_count; i++)
        add_block(mixer, &mixer->parts[i], &mix);
    mix_to_frames(&mix, block);
    mixer->position += SYNTH_BLOCK;
}
