/*
 * papers bcast and papers gather. A node reads all of its input before it joins, and writes after
 * it has left. So a failure prints no part of the data, and the commands of a pipeline take turns.
 */
#include "sharing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATA_MAX (INT64_C(1) << 30)
#define TOO_LONG "more than the limit of 1 GiB"

static const char bcast_help[] =
    "Usage: papers bcast [--root R] [OPTION...]\n"
    "Copies one node's standard input, any bytes up to 1 GiB, to every node's standard output.\n"
    "The others' input is not read. If one node's input is bad, all fail with the cause.\n\n"
    "  --root R        the node that sends (default: 0)\n" MEETING_HELP "\n"
    "Example:\n"
    "  papers run -n 3 sh -c 'take=$(date +%s | papers bcast) && echo \"take $take\"'\n";

static const char gather_help[] =
    "Usage: papers gather [OPTION...]\n"
    "Writes all nodes' standard inputs, in rank order, to every node's standard output. They may\n"
    "hold any bytes and differ in length, up to 1 GiB in all. Nothing is put between them.\n"
    "If one node's input is bad, all fail with the cause.\n\n" MEETING_HELP "\n"
    "Example:\n"
    "  papers run -n 3 sh -c 'echo \"$PAPERS_RANK is ready\" | papers gather'\n";

/* The caller frees it. */
static char *read_input(struct sharing *sharing)
{
    struct stat file;
    bool too_long = fstat(STDIN_FILENO, &file) == 0 && S_ISREG(file.st_mode) &&
                    file.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR) > DATA_MAX;
    char *data = NULL;
    size_t length = 0;
    for (size_t room = 1 << 16; !too_long && !feof(stdin); room *= 2) {
        room = room > DATA_MAX ? DATA_MAX + 1 : room;
        char *larger = realloc(data, room);
        if (larger) {
            data = larger;
            length += fread(data + length, 1, room - length, stdin);
        }
        if (!larger || ferror(stdin)) {
            sharing_note(sharing, EXIT_FAILURE, "cannot read the input: %m");
            break;
        }
        too_long = length > DATA_MAX;
    }
    if (too_long)
        sharing_note(sharing, EXIT_FAILURE, "the input is " TOO_LONG);
    sharing->mine.length = (int64_t)length;
    return data;
}

/* Collective. Makes *data, which holds this node's input, all of the inputs in rank order. */
static bool concatenate(struct sharing *sharing, char **data, size_t *length)
{
    papers_t *job = sharing->job;
    int64_t total = 0, before = 0;
    for (int rank = 0; rank < papers_size(job); rank++) {
        before = rank == papers_rank(job) ? total : before;
        total += sharing->offers[rank].length;
    }
    if (total > DATA_MAX)
        return sharing_refuse(sharing, "the inputs come to " TOO_LONG);

    char *all = realloc(*data, (size_t)total + 1);
    *data = all ? all : *data;
    int short_of_memory;
    if (!sharing_check(papers_first(job, !all, &short_of_memory)))
        return false;
    if (!all || short_of_memory < papers_size(job))
        return sharing_refuse(sharing, "rank %d has no memory for %lld bytes", short_of_memory,
                              (long long)total);

    memmove(all + before, all, (size_t)sharing->mine.length);
    for (int rank = 0; rank < papers_size(job); rank++) {
        size_t part = (size_t)sharing->offers[rank].length;
        if (part > 0 && !sharing_check(papers_bcast(job, all + *length, part, PAPERS_BYTE, rank)))
            return false;
        *length += part;
    }
    return true;
}

static void describe_root(int root, char text[32])
{
    snprintf(text, 32, "--root %d", root);
}

/* Takes over `input`. */
static int share_inputs(struct sharing *sharing, char *input)
{
    size_t length = 0;
    bool done = sharing->job && sharing_agree(sharing, describe_root) &&
                concatenate(sharing, &input, &length);
    int status = sharing_end(sharing, done);
    if (done)
        fwrite(input, 1, length, stdout); /* main() reports a failure */
    free(input);
    return status;
}

static int broadcast(int argc, char **argv)
{
    struct sharing sharing = {.mine.kind = SHARING_BCAST};
    char problem[VALUE_PROBLEM_MAX];
    long long root = 0;
    sharing_read_arguments(&sharing, argc, argv, 0);
    if (!value_integer("--root", sharing.root, 0, PAPERS_MAX_NODES - 1, &root, problem))
        sharing_note(&sharing, EXIT_USAGE, "%s", problem);
    sharing.mine.choice = (int32_t)root;
    if (!sharing_has_job(&sharing))
        return EXIT_FAILURE;

    bool is_known_root = inspect_given_rank(&sharing.options) == root;
    char *input = is_known_root && !sharing.mine.has_mistake ? read_input(&sharing) : NULL;
    if (sharing_join(&sharing) && root >= papers_size(sharing.job))
        sharing_note(&sharing, EXIT_USAGE, "--root %lld is outside the job's ranks, 0 to %d", root,
                     papers_size(sharing.job) - 1);
    if (papers_rank(sharing.job) != root)
        sharing.mine.length = 0;
    else if (!is_known_root && !sharing.mine.has_mistake)
        input = read_input(&sharing);
    return share_inputs(&sharing, input);
}

static int gather(int argc, char **argv)
{
    struct sharing sharing = {.mine.kind = SHARING_GATHER};
    sharing_read_arguments(&sharing, argc, argv, 0);
    if (!sharing_has_job(&sharing))
        return EXIT_FAILURE;
    char *input = sharing.mine.has_mistake ? NULL : read_input(&sharing);
    sharing_join(&sharing);
    return share_inputs(&sharing, input);
}

const struct command bcast_command = {"bcast", "copy one node's input to every node's output",
                                      bcast_help, broadcast};
const struct command gather_command = {"gather", "join all nodes' inputs, on every node's output",
                                       gather_help, gather};
