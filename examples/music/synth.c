#include "synth.h"

#include <math.h>

#define KNEE 0.8F /* the level above which the mix is compressed instead of clipped */

static void render_until(synth_t *synth, mix_t *mix, int frame)
{
    if (frame <= synth->rendered)
        return;
    synth->render(synth, mix->left + synth->rendered, mix->right + synth->rendered,
                  frame - synth->rendered);
    synth->rendered = frame;
}

void synth_play_at(synth_t *synth, mix_t *mix, int64_t frame, const message_t *message, bool own)
{
    render_until(synth, mix, frame > 0 ? (int)frame : 0);
    synth->play(synth, message, own);
}

void synth_finish_block(synth_t *synth, mix_t *mix)
{
    render_until(synth, mix, SYNTH_BLOCK);
    synth->rendered = 0;
}

void synth_close(synth_t *synth)
{
    if (synth)
        synth->close(synth);
}

static int16_t to_sample(float level)
{
    float excess = fabsf(level) - KNEE;
    if (excess > 0)
        level = copysignf(KNEE + (1 - KNEE) * tanhf(excess / (1 - KNEE)), level);
    return (int16_t)(level * INT16_MAX);
}

void mix_to_frames(const mix_t *mix, frame_t block[SYNTH_BLOCK])
{
    for (int i = 0; i < SYNTH_BLOCK; i++)
        block[i] = (frame_t){to_sample(mix->left[i]), to_sample(mix->right[i])};
}
