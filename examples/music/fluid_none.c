/* The instruments of a build without FluidSynth: they never load. */
#include "fluid.h"

synth_t *fluid_open(const char *soundfont, size_t voices, problem_t *problem)
{
    (void)soundfont, (void)voices;
    explain(problem, "this build has no FluidSynth (install libfluidsynth-dev and "
                     "timgm6mb-soundfont, and run make again)");
    return NULL;
}

const char *fluid_soundfont(const synth_t *synth)
{
    (void)synth;
    return "";
}
