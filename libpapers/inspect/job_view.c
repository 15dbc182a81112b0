#include "job_view.h"

#include "driver/mpi/bulletin.h"
#include "engine/mask.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A node's place in a group that it has not left. */
struct place {
    uint64_t group;
    uint32_t step;
};

struct places {
    int count;
    struct place place[SHM_SLOTS];
};

/*
 * The job runs on while it is read, so it is read twice. A node waits for another only if its
 * earlier step is still ahead of the other's later one.
 */
struct reading {
    struct job_view job;
    struct places earlier[SHM_MAX_NODES], later[SHM_MAX_NODES];
};

static bool is_ahead(uint32_t step, uint32_t other)
{
    return (int32_t)(step - other) > 0;
}

/* A header is 0 until it is first used, and the even one is used first. */
static uint32_t latest_step(struct mailbox *mailboxes)
{
    _Static_assert(FIRST_STEP % 2 == 1, "the first step taken must be even");
    uint32_t odd = (uint32_t)atomic_load(&mailboxes[1].header);
    uint32_t even = (uint32_t)atomic_load(&mailboxes[0].header);
    if (odd == 0)
        return even ? even : FIRST_STEP;
    return is_ahead(odd, even) ? odd : even;
}

static void read_places(struct segment *segment, int rank, struct places *places)
{
    struct node_record *node = &segment->nodes[rank];
    places->count = 0;
    for (int slot = 0; slot < SHM_SLOTS; slot++) {
        uint64_t group = slot == 0 ? JOB_GROUP : atomic_load(&node->slots[slot].group);
        if (group > atomic_load(&node->slots[slot].left))
            places->place[places->count++] =
                (struct place){group, latest_step(slot_mailboxes(segment, rank, slot))};
    }
}

static bool lags(const struct places *theirs, const struct place *place)
{
    for (const struct place *each = theirs->place; each < theirs->place + theirs->count; each++)
        if (each->group == place->group && is_ahead(place->step, each->step))
            return true;
    return false;
}

static void find_awaited(struct reading *reading, int rank)
{
    struct job_view *job = &reading->job;
    const struct places *ours = &reading->earlier[rank];
    for (int other = 0; other < job->size; other++) {
        enum node_state state = job->nodes[other].state;
        bool awaited = job->phase == JOB_FORMING && state == NODE_ABSENT;
        for (int i = 0; state == NODE_PRESENT && i < ours->count; i++)
            awaited |= lags(&reading->later[other], &ours->place[i]);
        if (awaited)
            mask_add(job->nodes[rank].awaited, other);
    }
}

static void read_node(const struct segment_file *file, struct segment *segment, int rank,
                      struct reading *reading)
{
    struct node_record *record = &segment->nodes[rank];
    struct node_view *node = &reading->job.nodes[rank];
    struct places *places = &reading->later[rank];

    /* A node that leaves says so before it drops its lock. */
    bool was_present = node_state(segment, rank) == NODE_PRESENT;
    bool held = segment_rank_is_held(file, rank);
    node->state = node_state(segment, rank);
    if (was_present && !held && node->state == NODE_PRESENT)
        node->state = NODE_DEAD;
    node->process = record->process;
    CPU_OR(&reading->job.cores, &reading->job.cores, &record->cores);
    node->steps = latest_step(slot_mailboxes(segment, rank, 0)) - FIRST_STEP;
    node->signals_taken = atomic_load(&record->acknowledged);
    read_places(segment, rank, places);
    for (int i = 0; i < places->count; i++) {
        node->groups += places->place[i].group != JOB_GROUP;
        node->all_steps += places->place[i].step - FIRST_STEP;
    }
}

static void read_job(const struct segment_file *file, struct segment *segment,
                     struct reading *reading)
{
    struct job_view *job = &reading->job;
    int size = segment->size;
    if (segment->magic != SHM_MAGIC || size < 1 || size > SHM_MAX_NODES ||
        file->mapped_bytes < segment_bytes(size))
        return;
    job->size = size;
    job->phase = (enum job_phase)atomic_load(&segment->phase);
    job->cells = mask_count(segment->cells_taken, SHM_CELLS);
    for (int rank = 0; rank < size; rank++)
        read_node(file, segment, rank, reading);
    /* With no system call or page fault between the two, even a short wait is seen. */
    for (int rank = 0; rank < size; rank++)
        read_places(segment, rank, &reading->earlier[rank]);
    for (int rank = 0; rank < size; rank++)
        read_places(segment, rank, &reading->later[rank]);
    for (int rank = 0; rank < size; rank++)
        if (job->nodes[rank].state == NODE_PRESENT)
            find_awaited(reading, rank);
}

/* False if no node holds the file. */
static bool read_file(const char *name, struct reading *reading)
{
    struct segment_file file;
    struct stat status;
    if (snprintf(file.path, sizeof file.path, SEGMENT_FOLDER "/%s", name) >= (int)sizeof file.path)
        return false;
    file.descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file.descriptor < 0)
        return false;
    size_t least = reading->job.is_over_mpi ? sizeof(struct bulletin) : sizeof(struct segment);
    /* A node takes its rank only once the file has its size and its header. */
    bool live = segment_is_occupied(&file) && fstat(file.descriptor, &status) == 0 &&
                S_ISREG(status.st_mode) && status.st_uid == geteuid();
    if (live && (size_t)status.st_size >= least) {
        file.mapped_bytes = (size_t)status.st_size;
        void *memory = mmap(NULL, file.mapped_bytes, PROT_READ, MAP_SHARED, file.descriptor, 0);
        live = memory != MAP_FAILED;
        if (live && reading->job.is_over_mpi)
            read_bulletins(&file, memory, &reading->job);
        else if (live)
            read_job(&file, memory, reading);
        if (live)
            munmap(memory, file.mapped_bytes);
    }
    close(file.descriptor);
    return live;
}

/* Gives the suffix. */
static const char *unescape(const char *escaped, char name[JOB_NAME_MAX + 1])
{
    for (int length = 0; *escaped && *escaped != '@' && length < JOB_NAME_MAX; length++) {
        bool coded = escaped[0] == '%' && escaped[1] && escaped[2];
        name[length] = *escaped;
        if (coded)
            name[length] = (char)strtol((char[]){escaped[1], escaped[2], '\0'}, NULL, 16);
        escaped += coded ? 3 : 1;
    }
    return escaped;
}

int jobs_inspect(job_visitor *visit, void *context)
{
    char prefix[32];
    size_t prefix_length = segment_prefix(prefix, sizeof prefix);
    struct dirent **entries;
    int count = scandir(SEGMENT_FOLDER, &entries, NULL, alphasort);
    if (count < 0)
        return fault_errno("cannot read " SEGMENT_FOLDER);

    struct reading *reading = malloc(sizeof *reading);
    int status = reading ? 0 : fault_no_memory();
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (reading && strncmp(name, prefix, prefix_length) == 0) {
            memset(&reading->job, 0, sizeof reading->job);
            const char *suffix = unescape(name + prefix_length, reading->job.name);
            reading->job.is_over_mpi =
                strncmp(suffix, BULLETIN_SUFFIX, strlen(BULLETIN_SUFFIX)) == 0;
            if (reading->job.is_over_mpi)
                reading->job.instance =
                    (uint32_t)strtoul(suffix + strlen(BULLETIN_SUFFIX), NULL, 10);
            if (read_file(name, reading))
                visit(&reading->job, context);
        }
        free(entries[i]);
    }
    free(entries);
    free(reading);
    return status;
}
