/* The sound card of a build without ALSA: it never opens. */
#include "card.h"

card_t *card_open(const char *device, synth_t *synth, double latency, problem_t *problem)
{
    (void)device, (void)synth, (void)latency;
    explain(problem, "this build has no ALSA (install libasound2-dev and run make again)");
    return NULL;
}

double card_notice(const card_t *card)
{
    (void)card;
    return 0;
}

void card_play(card_t *card, const message_t *message, bool own, double heard_at)
{
    (void)card, (void)message, (void)own, (void)heard_at;
}

bool card_status(card_t *card, int *glitches, problem_t *problem)
{
    (void)card, (void)problem;
    *glitches = 0;
    return true;
}

void card_close(card_t *card)
{
    (void)card;
}
