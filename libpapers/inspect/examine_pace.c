/* Measures a link's error rate, and looks for a pace at which it has none. */
#include "examine.h"

#include "driver/box/link/link.h"
#include "wording.h"

#include <stdlib.h>
#include <string.h>

/* An error costs milliseconds, so a measurement ends once it has seen this many. */
enum { ENOUGH_ERRORS = 4 };

struct trial {
    uint32_t pace_ns;
    int rounds, errors;
    char failure[160]; /* empty if the session lasted */
};

static bool is_clean(const struct trial *trial)
{
    return trial->errors == 0 && !*trial->failure;
}

static struct trial measure(struct papers_pins *pins, uint32_t pace_ns, int rounds)
{
    struct trial trial = {.pace_ns = pace_ns};
    while (trial.rounds < rounds && trial.errors < ENOUGH_ERRORS) {
        int batch = trial.rounds < ENOUGH_ERRORS ? ENOUGH_ERRORS : trial.rounds;
        batch = batch < rounds - trial.rounds ? batch : rounds - trial.rounds;
        int errors = link_count_errors(pins, pace_ns, batch, trial.failure, sizeof trial.failure);
        if (errors < 0)
            break;
        trial.rounds += batch;
        trial.errors += errors;
    }
    return trial;
}

static void report(enum finding level, const struct trial *trial)
{
    if (*trial->failure)
        say(level, "at a pace of %u ns, %s", trial->pace_ns,
            strstr(trial->failure, "doctor") ? "no message gets through" : trial->failure);
    else
        say(level, "at a pace of %u ns, %d error%s in %d round trip%s (%.2g%%)", trial->pace_ns,
            trial->errors, plural(trial->errors), trial->rounds, plural(trial->rounds),
            100.0 * trial->errors / trial->rounds);
}

/* Gives the second of two clean paces in a row, which leaves a margin and rules out luck; or 0. */
static uint32_t find_slower_pace(struct papers_pins *pins, uint32_t pace_ns, int rounds)
{
    bool was_clean = false;
    while (pace_ns < LINK_GAP_MAX_NS) {
        pace_ns = 2 * pace_ns < LINK_GAP_MAX_NS ? 2 * pace_ns : LINK_GAP_MAX_NS;
        struct trial trial = measure(pins, pace_ns, rounds);
        report(NOTE, &trial);
        if (was_clean && is_clean(&trial))
            return pace_ns;
        was_clean = is_clean(&trial);
    }
    return 0;
}

bool examine_pace(struct papers_pins *pins, int rounds)
{
    char why[256];
    uint32_t pace_ns;
    if (link_chosen_pace(&pace_ns, why, sizeof why) != 0) {
        say(FAULT, "%s", why);
        say(CURE, "unset PAPERS_PACE, and try again");
        return false;
    }
    struct trial trial = measure(pins, pace_ns, rounds);
    if (is_clean(&trial)) {
        report(SOUND, &trial);
        return true;
    }
    report(FAULT, &trial);
    if (strstr(trial.failure, "link version")) {
        say(CURE, "update the box over USB with `papers flash`, or update this library");
        return false;
    }
    pace_ns = find_slower_pace(pins, pace_ns, rounds);
    if (pace_ns)
        say(CURE, "export PAPERS_PACE=%u on this host, or use a shorter cable", pace_ns);
    else
        say(CURE, "no pace helps: join all the grounds, shorten the cable, and move it from noise");
    return !*trial.failure;
}
