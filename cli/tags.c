#include "tags.h"

#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TAGS_NAMED = 6, RUNS_NAMED = 6, START_SHOWN = 40 };

/* Every node's tag, padded with NULs to one width. */
struct tags {
    char *text;
    size_t width;
    int count;
};

static const char *tag_of(const struct tags *tags, int rank)
{
    return tags->text + (size_t)rank * tags->width;
}

static bool agree(const struct tags *tags, int one, int other)
{
    return memcmp(tag_of(tags, one), tag_of(tags, other), tags->width) == 0;
}

/* A message has no room for a long start that all share. */
static size_t common_start(const struct tags *tags)
{
    size_t length = tags->width;
    for (int rank = 1; rank < tags->count; rank++)
        while (memcmp(tag_of(tags, 0), tag_of(tags, rank), length) != 0)
            length--;
    return length;
}

static bool is_first_with_tag(const struct tags *tags, int rank)
{
    for (int before = 0; before < rank; before++)
        if (agree(tags, before, rank))
            return false;
    return true;
}

/* As in: ranks 0, 2-5 said "7" */
static void name_ranks(FILE *line, const struct tags *tags, int first)
{
    int members = 0, runs = 0;
    for (int rank = first; rank < tags->count; rank++)
        members += agree(tags, first, rank);
    fputs(members > 1 ? "ranks" : "rank", line);
    for (int rank = first; members > 0 && runs < RUNS_NAMED; rank++) {
        if (!agree(tags, first, rank))
            continue;
        int start = rank;
        while (rank + 1 < tags->count && agree(tags, first, rank + 1))
            rank++;
        fprintf(line, "%s %d", runs++ ? "," : "", start);
        if (rank > start)
            fprintf(line, "-%d", rank);
        members -= rank - start + 1;
    }
    if (members > 0)
        fprintf(line, " and %d more", members);
    char tag[TAG_MAX + 1];
    size_t hidden = common_start(tags) > START_SHOWN ? common_start(tags) - START_SHOWN : 0;
    snprintf(tag, sizeof tag, "%.*s", (int)tags->width, tag_of(tags, first));
    fprintf(line, " said \"%s%s\"", hidden ? "..." : "", VALUE_SHOW(tag + hidden));
}

static int report(const struct tags *tags)
{
    char *text = NULL;
    size_t length;
    FILE *line = open_memstream(&text, &length);
    if (!line)
        return PAPERS_ENOMEM;
    for (int rank = 0, named = 0; rank < tags->count && named <= TAGS_NAMED; rank++) {
        if (!is_first_with_tag(tags, rank))
            continue;
        fputs(rank ? "; " : "", line);
        if (named++ < TAGS_NAMED)
            name_ranks(line, tags, rank);
        else
            fputs("and there are more", line);
    }
    fclose(line);
    complain("the nodes' tags differ: %s", text);
    free(text);
    return TAGS_DIFFER;
}

int tags_compare(papers_t *job, const char *tag)
{
    char mine[TAG_MAX + 1] = "";
    uint8_t width = (uint8_t)snprintf(mine, sizeof mine, "%s", tag);
    int status = papers_reduce_one(job, &width, PAPERS_MAX);
    if (status)
        return status;
    struct tags tags = {calloc((size_t)papers_size(job), width), width, papers_size(job)};
    status = tags.text ? papers_gather(job, mine, tags.text, width, PAPERS_U8) : PAPERS_ENOMEM;
    for (int rank = 1; status == 0 && rank < tags.count; rank++)
        if (!agree(&tags, 0, rank))
            status = report(&tags);
    free(tags.text);
    return status;
}
