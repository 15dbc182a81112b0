/* A job on the mpi box, pieced together from the bulletins of its nodes on this host. */
#include "driver/mpi/bulletin.h"
#include "driver/os/process.h"
#include "engine/mask.h"
#include "job_view.h"

static void read_own_part(const struct bulletin *bulletin, int rank, bool held,
                          struct job_view *job)
{
    struct node_view *node = &job->nodes[rank];
    node->process = bulletin->process;
    node->state = held ? NODE_PRESENT : bulletin->states[rank] == NODE_LEFT ? NODE_LEFT : NODE_DEAD;
    node->steps = node->all_steps = bulletin->rounds[rank];
    CPU_OR(&job->cores, &job->cores, &bulletin->cores);
}

static void read_other_hosts(const struct bulletin *bulletin, struct job_view *job)
{
    for (int rank = 0; rank < job->size; rank++) {
        struct node_view *node = &job->nodes[rank];
        enum node_state state = bulletin->states[rank];
        uint32_t rounds = bulletin->rounds[rank];
        if (node->process)
            continue;
        if (state > node->state && state < NODE_STATES)
            node->state = state;
        if (rounds > node->steps)
            node->steps = node->all_steps = rounds;
    }
}

/* A node of this host speaks for itself. */
static void read_waits(const struct bulletin *bulletin, int writer, struct job_view *job)
{
    for (uint32_t i = 0; i < BULLETIN_CALLS && i < bulletin->open_count; i++) {
        struct open_call call = bulletin->open[i];
        for (int rank = 0; rank < job->size; rank++) {
            struct node_view *node = &job->nodes[rank];
            if (!mask_has(call.entered, rank) || node->state != NODE_PRESENT ||
                (node->process && rank != writer))
                continue;
            for (int other = 0; other < job->size; other++)
                if (mask_has(call.missing, other) && job->nodes[other].state <= NODE_PRESENT)
                    mask_add(node->awaited, other);
        }
    }
}

void read_bulletins(const struct segment_file *file, const void *memory, struct job_view *job)
{
    const struct bulletin *bulletins = memory;
    size_t size = file->mapped_bytes / sizeof *bulletins;
    bool is_current[BULLETIN_NODES] = {0};
    if (size > BULLETIN_NODES || file->mapped_bytes % sizeof *bulletins)
        return;
    for (int rank = 0; rank < (int)size; rank++) {
        const struct bulletin *bulletin = &bulletins[rank];
        if (bulletin->magic == 0)
            continue;
        if (bulletin->magic != BULLETIN_MAGIC)
            return;
        bool held = segment_rank_is_held(file, rank);
        read_own_part(bulletin, rank, held, job);
        is_current[rank] = held && process_state(bulletin->process) != PROCESS_STOPPED;
    }
    job->size = (int)size;
    for (int rank = 0; rank < job->size; rank++)
        read_other_hosts(&bulletins[rank], job);
    for (int rank = 0; rank < job->size; rank++)
        if (is_current[rank])
            read_waits(&bulletins[rank], rank, job);
    job->phase = JOB_RUNNING;
    for (int rank = 0; rank < job->size; rank++)
        if (job->nodes[rank].state == NODE_ABSENT)
            job->phase = JOB_FORMING;
}
