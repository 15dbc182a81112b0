/*
 * usage: punctual NODES FILE.mid OUT.wav
 * Mixes the General MIDI parts of nodes that are never late, so that the samples can be compared.
 * The notes go to the nodes in turn.
 */
#include "examples/music/midi.h"
#include "examples/music/output.h"
#include "examples/music/sequence.h"

#include <stdlib.h>

enum { MOST_NOTES = 1000, VOICES = 16 };

int main(int argc, char **argv)
{
    static played_t played[MOST_NOTES];
    static score_t score;
    static messages_t sequence;
    static mixer_t mixer;
    static output_t wav;
    problem_t problem = {"bad arguments"};
    int nodes = argc == 4 ? atoi(argv[1]) : 0;
    if (nodes > 0 && midi_load(argv[2], &score, &problem) && score.count <= MOST_NOTES &&
        sequence_make(&score, &sequence) && output_prepare(&wav, argv[3], &problem) &&
        mixer_open_fluid(&mixer, nodes, NULL, VOICES, &problem)) {
        for (int i = 0; i < MOST_NOTES; i++)
            played[i].node = i % nodes;
        mixer_start(&mixer, &sequence, played);
        if (output_wav(&wav, &mixer, &problem))
            return EXIT_SUCCESS;
    }
    fprintf(stderr, "%s\n", problem.text);
    return EXIT_FAILURE;
}
