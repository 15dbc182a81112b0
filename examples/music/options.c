#include "options.h"

#include "cli/common/option_reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char options_usage[] =
    "usage: papers run -n N papers-music [OPTION]... [FILE.mid]\n"
    "       papers-music --list [FILE.mid]\n"
    "Plays a MIDI file, or Pachelbel's Canon, with each note on a random node.\n"
    "\n"
    "  --wav OUT       write a WAV file instead of using sound cards, without waiting\n"
    "  --live          keep real time, even with --wav\n"
    "  --no-sync       play without the box, to hear the difference\n"
    "  --drift PPM     with --no-sync, model clocks up to PPM parts per million apart\n"
    "  --from TIME     start there, as in 90, 1m30s or 1:30\n"
    "  --to TIME       stop there\n"
    "  --soundfont SF2 this node's instruments (default: FluidSynth's, if installed)\n"
    "  --tone          play everything in one plain tone, as without FluidSynth\n"
    "  --device NAME   this node's ALSA device; %r stands for its rank\n"
    "  --latency MS    this node's delay after the card, such as a wireless speaker's\n"
    "  --log OUT       write each note's node and lateness as CSV\n"
    "  --quiet         do not show the piano roll\n"
    "  --list          print one line for each note, and use no box\n"
    "  --box BOX, --job NAME, --timeout TIME  in place of the PAPERS_ variables\n"
    "  --help, --version\n";

static const struct option names[] = {
    {"wav", required_argument, NULL, 'w'},
    {"live", no_argument, NULL, 'l'},
    {"no-sync", no_argument, NULL, 'n'},
    {"drift", required_argument, NULL, 'r'},
    {"from", required_argument, NULL, 'f'},
    {"to", required_argument, NULL, 't'},
    {"device", required_argument, NULL, 'd'},
    {"soundfont", required_argument, NULL, 'S'},
    {"tone", no_argument, NULL, 'o'},
    {"latency", required_argument, NULL, 'a'},
    {"log", required_argument, NULL, 'g'},
    {"quiet", no_argument, NULL, 'q'},
    {"list", no_argument, NULL, 's'},
    {"nodes", required_argument, NULL, 'N'},
    {"box", required_argument, NULL, 'B'},
    {"job", required_argument, NULL, 'J'},
    {"timeout", required_argument, NULL, 'T'},
    {"version", no_argument, NULL, 'v'},
    {NULL, 0, NULL, 0},
};

static bool read_time(const char *name, const char *unit, double most, double *seconds,
                      problem_t *problem)
{
    char why[VALUE_PROBLEM_MAX];
    if (!value_seconds(name, optarg, unit, seconds, why))
        return fail(problem, "%s", why);
    return *seconds <= most || fail(problem, "%s must be at most %.0f s", name, most);
}

static bool read_drift(double *drift, problem_t *problem)
{
    char why[VALUE_PROBLEM_MAX];
    if (!value_number("--drift", optarg, "ppm", 0, 100000, drift, why))
        return fail(problem, "%s", why);
    *drift *= 1e-6;
    return true;
}

static bool apply(int letter, options_t *options, problem_t *problem)
{
    switch (letter) {
    case 'f':
        return read_time("--from", "s", 1e6, &options->from, problem);
    case 't':
        return read_time("--to", "s", 1e6, &options->to, problem);
    case 'a':
        return read_time("--latency", "ms", 2, &options->latency, problem);
    case 'r':
        return read_drift(&options->drift, problem);
    case 'N':
        return fail(problem, "the nodes are started by `papers run -n N papers-music`");
    case 'B':
    case 'J':
    case 'T':
        setenv(letter == 'B'   ? "PAPERS_BOX"
               : letter == 'J' ? "PAPERS_JOB"
                               : "PAPERS_TIMEOUT",
               optarg, 1);
        return true;
    case 'w':
        options->wav = optarg;
        return true;
    case 'g':
        options->log = optarg;
        return true;
    case 'd':
        options->device = optarg;
        return true;
    case 'S':
        options->soundfont = optarg;
        return true;
    default:
        options->tone |= letter == 'o';
        options->live |= letter == 'l';
        options->no_sync |= letter == 'n';
        options->quiet |= letter == 'q';
        options->list |= letter == 's';
        options->help |= letter == OPTION_HELP;
        options->version |= letter == 'v';
        return true;
    }
}

bool options_parse(int argc, char **argv, options_t *options, problem_t *problem)
{
    *options = (options_t){.to = INFINITY, .drift = -1};
    int files = 0;
    for (bool only_files = false; optind < argc;) {
        char why[VALUE_PROBLEM_MAX];
        only_files |= strcmp(argv[optind], "--") == 0 && optind++;
        int letter = only_files ? -1 : option_read(argc, argv, "", names, why);
        if (letter == OPTION_MISTAKE)
            return fail(problem, "%s (try --help)", why);
        if (letter != -1 && !apply(letter, options, problem))
            return false;
        if (letter == -1 && optind < argc) {
            options->file = argv[optind++];
            files++;
        }
    }
    if (files > 1)
        return fail(problem, "it plays one file at a time, and got %d", files);
    if (options->to <= options->from)
        return fail(problem, "--to must be later than --from");
    if (options->tone && options->soundfont)
        return fail(problem, "--tone uses no --soundfont: give one of them");
    if (options->wav && options->device && !options->live)
        return fail(problem, "--wav with --device needs --live");
    return true;
}

bool options_device(const char *pattern, int rank, char *name, size_t size)
{
    size_t used = 0;
    name[0] = '\0';
    while (*pattern && used < size) {
        bool is_rank = strncmp(pattern, "%r", 2) == 0;
        used += (size_t)(is_rank ? snprintf(name + used, size - used, "%d", rank)
                                 : snprintf(name + used, size - used, "%c", *pattern));
        pattern += is_rank ? 2 : 1;
    }
    return used < size;
}
