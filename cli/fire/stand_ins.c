/* A job starts only once every rank has joined, so a newcomer joins as the absent ones too. */
#include "fire.h"

#include <stdlib.h>

#define PATIENCE (3 * SECOND)

struct stand_in {
    papers_t *job;
    papers_request_t *request;
    struct greeting *greetings; /* NULL until it has joined */
};

/* Gives true while it has more to do. */
static bool advance(struct stand_in *stand_in)
{
    static const struct greeting greeting = {.is_stand_in = true, .now = INT64_MIN};
    if (!stand_in->request)
        return false;
    int status = papers_test(&stand_in->request);
    if (status || stand_in->greetings)
        return status == PAPERS_PENDING;
    opening_end(stand_in->job);
    stand_in->greetings = calloc((size_t)papers_size(stand_in->job), sizeof greeting);
    return stand_in->greetings &&
           papers_gather_post(stand_in->job, &greeting, stand_in->greetings, sizeof greeting,
                              PAPERS_BYTE, &stand_in->request) == 0;
}

void stand_ins_attend(const struct roster *roster, bool (*done)(void *context), void *context)
{
    papers_options_t options = roster->options;
    options.size = roster->size;
    struct stand_in *all = calloc((size_t)options.size, sizeof *all);
    if (!all)
        return;
    bool busy = true;
    for (options.rank = 0; busy && options.rank < options.size; options.rank++)
        if (roster->absences[options.rank])
            busy = opening_post(&options, &all[options.rank].job, &all[options.rank].request,
                                &(int64_t){0}) == 0;
    for (int64_t end = clock_now() + PATIENCE; busy && clock_now() < end;) {
        busy = !done(context);
        for (int rank = 0; rank < options.size; rank++)
            busy |= advance(&all[rank]);
    }
    for (int rank = 0; rank < options.size; rank++) {
        papers_close(all[rank].job);
        free(all[rank].greetings);
    }
    free(all);
}
