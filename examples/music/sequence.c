#include "sequence.h"

#include <math.h>

#define LONGEST_PEDAL 10.0 /* seconds for which the pedal may hold the last notes */

static bool add_note(messages_t *sequence, const note_t *note, uint32_t number)
{
    message_t message = {.time = note->start,
                         .order = note->strike_order,
                         .note = number,
                         .status = NOTE_ON | note->channel,
                         .size = 2,
                         .data = {note->key, note->velocity}};
    if (!messages_add(sequence, message))
        return false;
    if (note->channel == DRUM_CHANNEL && note->release_order == 0)
        return true;
    message.time = note->end;
    message.status = NOTE_OFF | note->channel;
    if (note->end > note->start || note->release_order > note->strike_order)
        message.order = note->release_order;
    return messages_add(sequence, message);
}

/* The end of the last note, or later if a pedal that is down then is lifted later. */
static double find_end(const score_t *score)
{
    double notes_end = score_length(score), end = notes_end;
    bool holds[CHANNELS] = {false};
    for (size_t i = 0; i < score->controls.count; i++) {
        const message_t *control = &score->controls.items[i];
        if (message_kind(control) != CONTROLLER || control->data[0] != PEDAL)
            continue;
        bool *held = &holds[message_channel(control)];
        if (*held)
            end = fmax(end, control->time);
        *held = control->data[1] >= PEDAL_DOWN && (*held || control->time <= notes_end);
    }
    return fmin(end, notes_end + LONGEST_PEDAL);
}

bool sequence_make(const score_t *score, messages_t *sequence)
{
    double end = find_end(score);
    bool ok = true;
    for (size_t i = 0; i < score->count; i++)
        ok = ok && add_note(sequence, &score->notes[i], (uint32_t)i);
    for (size_t i = 0; i < score->controls.count && score->controls.items[i].time <= end; i++)
        ok = ok && messages_add(sequence, score->controls.items[i]);
    for (int channel = 0; channel < CHANNELS; channel++)
        ok = ok && messages_add(sequence, (message_t){.time = end,
                                                      .order = UINT32_MAX,
                                                      .status = (uint8_t)(CONTROLLER | channel),
                                                      .size = 2,
                                                      .data = {PEDAL, 0}});
    messages_sort(sequence);
    return ok;
}

double sequence_length(const messages_t *sequence)
{
    return sequence->items[sequence->count - 1].time;
}
