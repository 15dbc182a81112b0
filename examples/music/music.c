/* papers-music: each note of a piece on a random node, with the box keeping them together. */
#include "canon.h"
#include "cli/common/mistake.h"
#include "fluid.h"
#include "midi.h"
#include "options.h"
#include "output.h"
#include "perform.h"
#include "sequence.h"
#include "timebase.h"
#include "tone.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FALLBACK_WAV "papers-music.wav"

/* Nodes on one machine share a crystal, so without a model there would be no drift to hear. */
#define ONE_MACHINE_DRIFT 5000e-6

enum { EXIT_USAGE = 2 };

/* What node 0 decides for everyone. All are doubles, to travel as one vector. */
typedef struct {
    double notes, controls, voices, tone, cards, live, sync, drift;
} plan_t;

typedef struct {
    papers_t *job;
    int rank, size;
    options_t options;
    problem_t problem;
    score_t score;
    messages_t sequence;
    synth_t *synth;  /* the card's */
    mixer_t mixer;   /* the WAV's */
    problem_t sound; /* which instruments play, for the summary */
    plan_t plan;
    manner_t manner;
    output_t wav, log;
    record_t record;
} concert_t;

static bool complain(const char *text)
{
    fprintf(stderr, "papers-music: %s\n", text);
    return false;
}

/* Checks a result from the box. The lowest node that is not to blame reports a failure. */
static bool box_ok(const concert_t *concert, int error)
{
    if (!error)
        return true;
    int blamed[PAPERS_MAX_NODES], speaker = 0;
    bool shared = error == PAPERS_EDEAD || error == PAPERS_ELEFT;
    int count = shared ? papers_error_ranks(blamed, PAPERS_MAX_NODES) : 0;
    while (speaker < count && blamed[speaker] == speaker)
        speaker++;
    return !shared || concert->rank == speaker ? complain(papers_strerror(error)) : false;
}

/* Collective. Says whether every node succeeded; if not, the lowest that failed says why. */
static bool all_ok(concert_t *concert, bool ok)
{
    int first;
    if (!box_ok(concert, papers_first(concert->job, !ok, &first)))
        return false;
    if (first == concert->size)
        return true;
    if (first == concert->rank && first == 0)
        complain(concert->problem.text);
    else if (first == concert->rank)
        fprintf(stderr, "papers-music: node %d: %s\n", first, concert->problem.text);
    /* A launcher may kill the job when one node exits, so none does before the message is out. */
    papers_barrier(concert->job);
    return false;
}

/* `voices` is NULL for a score that is only listed, to which the limits of playing do not apply. */
static bool load_score(const options_t *options, score_t *score, size_t *voices, problem_t *problem)
{
    problem_t cause = {""};
    bool ok = options->file ? midi_load(options->file, score, &cause) : canon_load(score, &cause);
    if (ok && *cause.text)
        fprintf(stderr, "papers-music: %s: warning: %s\n", options->file, cause.text);
    score_excerpt(score, options->from, options->to);
    if (ok && (!voices || score_check(score, TONE_RELEASE, voices, &cause)))
        return true;
    return fail(problem, "%s: %s", options->file ? options->file : "the canon", cause.text);
}

static bool list_notes(const options_t *options)
{
    score_t score = {0};
    problem_t problem;
    if (!load_score(options, &score, NULL, &problem))
        return complain(problem.text);
    for (size_t i = 0; i < score.count; i++) {
        const note_t *note = &score.notes[i];
        char name[NOTE_NAME_SIZE];
        printf("%.6f\t%.6f\t%d\t%d\t%d\t%s\n", note->start, note->end - note->start,
               note->channel + 1, note->key, note->velocity, note_name(note, name));
    }
    score_free(&score);
    return (fflush(stdout) == 0 && !ferror(stdout)) || complain(strerror(errno));
}

static bool make_plan(concert_t *concert)
{
    const options_t *options = &concert->options;
    size_t voices = 0;
    if (!load_score(options, &concert->score, &voices, &concert->problem))
        return false;
    bool one_machine =
        papers_is_emulated(concert->job) || strcmp(papers_box(concert->job), "shm") == 0;
    double usual_drift = options->no_sync && one_machine ? ONE_MACHINE_DRIFT : 0;
    concert->plan = (plan_t){.notes = (double)concert->score.count,
                             .controls = (double)concert->score.controls.count,
                             .voices = (double)voices,
                             .tone = options->tone,
                             .cards = !options->wav || options->device,
                             .live = options->live,
                             .sync = !options->no_sync,
                             .drift = options->drift >= 0 ? options->drift : usual_drift};
    return true;
}

static bool enough_memory(concert_t *concert, bool enough)
{
    return all_ok(concert, enough || fail(&concert->problem, "out of memory"));
}

static bool share(const concert_t *concert, void *bytes, size_t count)
{
    return box_ok(concert, papers_bcast(concert->job, bytes, count, PAPERS_BYTE, 0));
}

static bool share_score(concert_t *concert)
{
    if (!all_ok(concert, concert->rank != 0 || make_plan(concert)))
        return false;
    size_t fields = sizeof concert->plan / sizeof(double);
    if (!box_ok(concert, papers_bcast(concert->job, &concert->plan, fields, PAPERS_F64, 0)))
        return false;
    score_t *score = &concert->score;
    score->count = (size_t)concert->plan.notes;
    if (!score->notes)
        score->notes = calloc(score->count + 1, sizeof *score->notes);
    messages_t *controls = &score->controls;
    controls->count = (size_t)concert->plan.controls;
    if (!controls->items)
        controls->items = calloc(controls->count + 1, sizeof *controls->items);
    return enough_memory(concert, score->notes && controls->items) &&
           share(concert, score->notes, score->count * sizeof *score->notes) &&
           share(concert, controls->items, controls->count * sizeof *controls->items) &&
           enough_memory(concert, sequence_make(score, &concert->sequence));
}

static void note_sound(concert_t *concert, const synth_t *synth)
{
    if (synth)
        explain(&concert->sound, "General MIDI, from %.400s", fluid_soundfont(synth));
    else
        explain(&concert->sound, "one tone for all instruments, since %.400s",
                concert->problem.text);
}

/* The nodes sound alike: if one has no instruments, all use the tone. Named ones must load. */
static bool open_synth(concert_t *concert)
{
    const char *soundfont = concert->options.soundfont;
    size_t voices = (size_t)concert->plan.voices;
    if (concert->plan.tone == 0) {
        concert->synth = fluid_open(soundfont, voices, &concert->problem);
        int lacking;
        if (!all_ok(concert, concert->synth || !soundfont) ||
            !box_ok(concert, papers_first(concert->job, !concert->synth, &lacking)))
            return false;
        if (concert->synth && lacking < concert->size) {
            explain(&concert->problem, "node %d has no FluidSynth or no SoundFont", lacking);
            synth_close(concert->synth);
            concert->synth = NULL;
        }
        note_sound(concert, concert->synth);
    }
    if (!concert->synth)
        concert->synth = tone_open(voices, 0.5);
    return enough_memory(concert, concert->synth);
}

static bool open_mixer(concert_t *concert)
{
    const options_t *options = &concert->options;
    size_t voices = (size_t)concert->plan.voices;
    mixer_t *mixer = &concert->mixer;
    if (!options->tone) {
        bool opened =
            mixer_open_fluid(mixer, concert->size, options->soundfont, voices, &concert->problem);
        note_sound(concert, opened ? mixer->parts[0].synth : NULL);
        if (opened || options->soundfont)
            return opened;
    }
    return mixer_open_tone(mixer, concert->size, voices) ||
           fail(&concert->problem, "out of memory");
}

static bool open_card(concert_t *concert)
{
    const options_t *options = &concert->options;
    char device[1024];
    const char *pattern = options->device ? options->device : "default";
    if (!options_device(pattern, concert->rank, device, sizeof device))
        return fail(&concert->problem, "the device's name is too long");
    concert->manner.card = card_open(device, concert->synth, options->latency, &concert->problem);
    return concert->manner.card != NULL;
}

/* Real time is kept only for someone who is watching the roll. */
static bool fall_back_to_wav(concert_t *concert, int silent_node)
{
    if (concert->rank == silent_node)
        fprintf(stderr, "papers-music: node %d has no sound card, so node 0 writes a WAV: %s\n",
                silent_node, concert->problem.text);
    card_close(concert->manner.card);
    concert->manner.card = NULL;
    if (!concert->options.wav)
        concert->options.wav = FALLBACK_WAV;
    if (isatty(STDOUT_FILENO) && !concert->options.quiet)
        concert->plan.live = true;
    return box_ok(concert, papers_bcast_one(concert->job, &concert->plan.live, 0));
}

/* Every node delays its sound to match the slowest card. A device that was named must open. */
static bool open_cards(concert_t *concert)
{
    if (!open_synth(concert))
        return false;
    bool opened = open_card(concert);
    int silent_node;
    if (!all_ok(concert, opened || !concert->options.device) ||
        !box_ok(concert, papers_first(concert->job, !opened, &silent_node)))
        return false;
    if (silent_node < concert->size)
        return fall_back_to_wav(concert, silent_node);
    concert->plan.live = true;
    concert->manner.notice = card_notice(concert->manner.card);
    return box_ok(concert, papers_reduce_one(concert->job, &concert->manner.notice, PAPERS_MAX));
}

static bool open_outputs(concert_t *concert)
{
    const options_t *options = &concert->options;
    problem_t *problem = &concert->problem;
    if (names_same_file(options->wav, options->file) ||
        names_same_file(options->log, options->file))
        return fail(problem, "%s: the output would overwrite the MIDI file", options->file);
    if (names_same_file(options->wav, options->log))
        return fail(problem, "--wav and --log name the same file");
    return output_prepare(&concert->wav, options->wav, problem) &&
           output_prepare(&concert->log, options->log, problem) &&
           (!options->wav || open_mixer(concert));
}

static bool play(concert_t *concert)
{
    manner_t *manner = &concert->manner;
    manner->live = concert->plan.live != 0;
    manner->sync = concert->plan.sync != 0;
    manner->drift = concert->plan.drift;
    manner->show = concert->rank == 0 && !concert->options.quiet;
    if (concert->score.count == 0)
        return true;
    manner->tail = manner->card ? concert->synth->tail : 0;
    if (!box_ok(concert, perform(concert->job, &concert->score, &concert->sequence, manner,
                                 &concert->record)))
        return false;
    int glitches = 0;
    bool ok = !manner->card || card_status(manner->card, &glitches, &concert->problem);
    if (glitches > 0)
        fprintf(stderr, "papers-music: node %d had %d breaks or late notes in its sound\n",
                concert->rank, glitches);
    return all_ok(concert, ok);
}

static void print_summary(const concert_t *concert)
{
    const manner_t *manner = &concert->manner;
    printf("%zu notes, %.1f s, on %d node%s, %s box %s\n", concert->score.count,
           score_length(&concert->score), concert->size, concert->size == 1 ? "" : "s",
           manner->sync ? "with" : "without", papers_box(concert->job));
    if (concert->score.count == 0)
        return;
    if (*concert->sound.text)
        printf("sound: %s\n", concert->sound.text);
    printf("skew between nodes: median %.2f us, worst %.2f us ", concert->record.median_skew * 1e6,
           concert->record.worst_skew * 1e6);
    if (manner->drift > 0 && !manner->sync)
        printf("(modelled: clocks up to %g ppm apart; --drift 0 for none)\n", manner->drift * 1e6);
    else
        puts(manner->sync && papers_is_emulated(concert->job) ? "(emulated)" : "(measured)");
}

static bool write_results(concert_t *concert)
{
    const played_t *played = concert->record.played;
    print_summary(concert);
    if (concert->log.path && !output_log(&concert->log, &concert->score, played, &concert->problem))
        return false;
    if (concert->wav.path) {
        mixer_start(&concert->mixer, &concert->sequence, played);
        if (!output_wav(&concert->wav, &concert->mixer, &concert->problem))
            return false;
        printf("wrote %s\n", concert->wav.path);
    }
    return true;
}

static bool give_concert(concert_t *concert)
{
    bool leads = concert->rank == 0;
    if (!share_score(concert) || (concert->plan.cards != 0 && !open_cards(concert)) ||
        !all_ok(concert, !leads || open_outputs(concert)) || !play(concert))
        return false;
    /* The others need not wait for the mix, which may take longer than their timeout. */
    return !leads || write_results(concert) || complain(concert->problem.text);
}

int main(int argc, char **argv)
{
    concert_t concert = {.manner.launched = host_time()};
    bool parsed = options_parse(argc, argv, &concert.options, &concert.problem);
    if (parsed && (concert.options.help || concert.options.version)) {
        fputs(concert.options.help ? options_usage : "papers-music " PAPERS_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (parsed && concert.options.list)
        return list_notes(&concert.options) ? EXIT_SUCCESS : EXIT_FAILURE;
    int error = papers_open(&concert.job, NULL);
    if (error) {
        char text[1024];
        snprintf(text, sizeof text, "papers-music: %s\n",
                 parsed ? papers_strerror(error) : concert.problem.text);
        if (error == PAPERS_ETIMEDOUT || error == PAPERS_EDEAD || error == PAPERS_ELEFT)
            fputs(text, stderr);
        else
            mistake_print_once(text);
        return parsed ? EXIT_FAILURE : EXIT_USAGE;
    }
    concert.rank = papers_rank(concert.job);
    concert.size = papers_size(concert.job);
    int status = EXIT_USAGE;
    if (all_ok(&concert, parsed))
        status = give_concert(&concert) ? EXIT_SUCCESS : EXIT_FAILURE;
    replacement_abandon(&concert.wav.replacement);
    replacement_abandon(&concert.log.replacement);
    card_close(concert.manner.card);
    synth_close(concert.synth);
    mixer_close(&concert.mixer);
    free(concert.sequence.items);
    free(concert.record.played);
    score_free(&concert.score);
    papers_close(concert.job);
    return status;
}
