/* libFuzzer's target: whatever the bytes, the reader gives a sound score or says what is wrong. */
#include "examples/music/midi.h"

#include <math.h>
#include <stdlib.h>

static void require(bool fact)
{
    if (!fact)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    score_t score = {0};
    problem_t problem = {""};
    if (!midi_parse(data, size, &score, &problem)) {
        require(problem.text[0] && !score.notes && score.count == 0);
        return 0;
    }
    double previous = 0;
    for (size_t i = 0; i < score.count; i++) {
        const note_t *note = &score.notes[i];
        require(note->start >= previous && note->end >= note->start);
        require(isfinite(note->end));
        require(note->channel < 16 && note->key < 128);
        require(note->velocity > 0 && note->velocity < 128);
        previous = note->start;
    }
    previous = 0;
    for (size_t i = 0; i < score.controls.count; i++) {
        const message_t *control = &score.controls.items[i];
        require(control->time >= previous && isfinite(control->time));
        require(control->size <= sizeof control->data && control->data[0] < 128);
        previous = control->time;
    }
    size_t voices;
    if (score_check(&score, 0, &voices, &problem))
        require(voices <= score.count && (voices > 0) == (score.count > 0));
    score_free(&score);
    return 0;
}
