#include "mismatch.h"

#include "discovery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool records_agree(const struct call_record *one, const struct call_record *other)
{
    return one->state != RANK_ABSENT && other->state != RANK_ABSENT && one->call == other->call &&
           one->root == other->root && one->length == other->length && one->type == other->type &&
           one->op == other->op && one->made_as == other->made_as;
}

/* A call that MPI refused on one rank alone raises only one of the two counts. */
bool records_straddle(const struct call_record *longer, const struct call_record *shorter)
{
    int64_t lead = (int64_t)longer->sent + longer->voids - shorter->sent - shorter->voids;
    return shorter->state != RANK_ABSENT && shorter->call < CALL_BARRIER &&
           longer->sent > shorter->sent &&
           (lead > 1 || (lead == 1 && longer->last_call == shorter->call));
}

/* Whether `rank` is past `call`. After a refusal it might try again, so that takes another call. */
static bool has_skipped(const struct call_record *rank, const struct call_record *call)
{
    if (rank->voids <= call->voids || records_agree(rank, call))
        return false;
    return rank->state != RANK_ABSENT || (rank->last_call == call->call && rank->last_length == 0);
}

/* How the ranks stand to the earliest call that any has in the box. */
struct survey {
    int earliest;
    int first_missing; /* that is absent or has skipped it; the size if none is */
    int missing;       /* how many are */
    int first_waiting; /* in it; likewise */
    bool absent, differing, lacks_room, ahead, other_kind, gathered, dissent, skipped, waiter;
};

static struct survey take_survey(const struct call_record *records, int size)
{
    struct survey survey = {.earliest = -1, .first_missing = size, .first_waiting = size};
    for (int i = 0; i < size; i++)
        if (records[i].state != RANK_ABSENT &&
            (survey.earliest < 0 || records[i].voids < records[survey.earliest].voids))
            survey.earliest = i;
    for (int i = size - 1; i >= 0 && survey.earliest >= 0; i--) {
        const struct call_record *record = &records[i], *call = &records[survey.earliest];
        bool skipped = has_skipped(record, call);
        if (skipped || record->state == RANK_ABSENT) {
            survey.first_missing = i;
            survey.missing++;
            survey.absent |= !skipped;
            survey.skipped |= skipped;
            survey.lacks_room |= !record->has_room;
            continue;
        }
        if (record->state == RANK_WAITING)
            survey.first_waiting = i;
        survey.ahead |= record->state == RANK_AHEAD;
        survey.differing |= !records_agree(record, call);
        survey.other_kind |= record->call != call->call || record->root != call->root ||
                             record->made_as != call->made_as;
        survey.gathered |= record->gathered;
        survey.dissent |= record->dissents;
        survey.waiter |= record->has_waiter;
    }
    return survey;
}

static struct verdict judge_differing(const struct call_record *records, int size, int rank,
                                      const struct survey *survey)
{
    const struct call_record *own = &records[rank];
    if (survey->absent)
        return (struct verdict){.action = own->state == RANK_ABSENT ? ACTION_REST : ACTION_RETRY};
    if (has_skipped(own, &records[survey->earliest]))
        return (struct verdict){ACTION_PASS, .other = survey->earliest};
    if (!survey->ahead && !survey->other_kind && survey->first_missing == size &&
        !record_has_request(own))
        return (struct verdict){.action = ACTION_PLAIN};
    if (own->state == RANK_AHEAD && survey->first_waiting < size)
        return (struct verdict){.action = ACTION_DROP}; /* one that waits will report it */
    int other = 0;
    while (records_agree(own, &records[other]))
        other++;
    return (struct verdict){ACTION_FAIL, .other = other};
}

/* Those in the call agree, but some ranks are not in it. */
static struct verdict judge_missing(const struct call_record *records, int size, int rank,
                                    const struct survey *survey)
{
    const struct call_record *own = &records[rank], *call = &records[survey->earliest];
    const struct verdict keep = {ACTION_KEEP, .other = survey->earliest};
    bool in_call = records_agree(own, call), holds_up = true;
    bool passes_missing = survey->first_waiting < survey->first_missing;

    if (call_is_broadcast(call->call)) {
        if (records_agree(&records[call->root], call) && !survey->lacks_room &&
            (survey->first_waiting < size || survey->waiter || !survey->absent))
            return in_call ? (struct verdict){.action = ACTION_RUN} : keep;
        holds_up = rank == call->root || !own->has_room;
    } else if (record_is_blocking_scan(call)) {
        if (passes_missing && !survey->lacks_room)
            return in_call ? (struct verdict){.action = ACTION_LATE} : keep;
        holds_up = rank == survey->first_missing;
    } else if ((call_is_to_root(call->call) || record_has_request(call)) && survey->absent) {
        /* Those in this call may go on to a broadcast, which does not need the others. */
        bool partial = !call_is_to_root(call->call) || survey->missing > 1 ||
                       survey->first_missing != call->root;
        bool waiter = survey->waiter || (call_is_scan(call->call) && passes_missing);
        if (!survey->lacks_room && (!partial || (waiter && !survey->skipped && size > 2)))
            return (struct verdict){in_call ? ACTION_RUN : ACTION_KEEP, survey->earliest,
                                    .gathered = call_is_reduction(call->call), .partial = partial};
        holds_up = size == 2 || !own->has_room;
    }
    if (survey->absent)
        return (struct verdict){.action = own->state == RANK_ABSENT && holds_up ? ACTION_REST
                                                                                : ACTION_RETRY};
    if (!in_call)
        return (struct verdict){ACTION_PASS, .other = survey->earliest};
    if (own->state == RANK_AHEAD)
        return (struct verdict){.action = ACTION_DROP};
    return (struct verdict){ACTION_FAIL, .other = survey->first_missing};
}

struct verdict mismatch_judge(const struct call_record *records, int size, int rank)
{
    int longest = 0;
    for (int i = 0; i < size; i++)
        if (records[i].sent > records[longest].sent)
            longest = i;
    if (records_straddle(&records[longest], &records[rank]))
        return (struct verdict){ACTION_FOLLOW, .other = longest};
    for (int i = 0; i < size; i++)
        if (records_straddle(&records[longest], &records[i]))
            return (struct verdict){.action = ACTION_RETRY};

    struct survey survey = take_survey(records, size);
    if (survey.earliest < 0)
        return (struct verdict){.action = ACTION_RETRY};
    if (survey.differing)
        return judge_differing(records, size, rank, &survey);
    if (survey.first_missing < size)
        return judge_missing(records, size, rank, &survey);
    return (struct verdict){survey.dissent ? ACTION_PLAIN : ACTION_RUN,
                            .gathered = survey.gathered};
}

enum { DESCRIPTION_MAX = 120 };

static void describe(char text[DESCRIPTION_MAX], const struct call_record *record)
{
    char length[32] = "", root[24] = "";
    call_kind call = record->call;
    if (call < CALL_BARRIER && record->length < LENGTH_UNKNOWN)
        snprintf(length, sizeof length, " of %" PRIu32 " bytes", record->length);
    if (call_is_one_way(call) && !call_is_scan(call) && record->root >= 0)
        snprintf(root, sizeof root, " with root %d", (int)record->root);
    snprintf(text, DESCRIPTION_MAX, "%s%s%s",
             call == CALL_VOTE ? "a new communicator or window"
                               : call_name(record->made_as ? record->made_as : call),
             length, root);
}

int mismatch_report(const struct call_record *own, const struct call_record *other, int job_rank)
{
    struct call_record sides[2] = {*own, *other};
    const struct call_record *facing[2] = {other, own};
    char texts[2][DESCRIPTION_MAX];
    for (int i = 0; i < 2; i++) {
        struct call_record *side = &sides[i];
        if (side->state == RANK_ABSENT || records_straddle(side, facing[i]) ||
            (has_skipped(side, facing[i]) && side->last_call == facing[i]->call))
            *side = (struct call_record){
                .call = side->last_call, .length = side->last_length, .root = -1};
        describe(texts[i], side);
    }
    bool same_call = sides[0].call == sides[1].call && sides[0].made_as == sides[1].made_as;
    bool refused = sides[1].length == LENGTH_REFUSED;
    bool lengths = same_call && !refused && sides[1].length != LENGTH_UNKNOWN &&
                   sides[0].length != sides[1].length;
    say("rank %d: rank %d %s: %s there, %s here", papers_rank(shim.job), job_rank,
        lengths      ? "passed another length to the same collective call"
        : !same_call ? "made another collective call"
        : refused    ? "passed a bad argument to the same collective call"
                     : "passed another root, datatype or operator to the same collective call",
        texts[1], texts[0]);
    return lengths ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER;
}

void mismatch_give_up(const struct call_record *own, const struct call_record *other, int job_rank)
{
    mismatch_report(own, other, job_rank);
    say("rank %d: ending the job, since MPI would wait for ever", papers_rank(shim.job));
    hydra_abort(EXIT_FAILURE);
    _Exit(EXIT_FAILURE);
}
