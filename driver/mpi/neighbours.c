/* Which nodes share this machine's cores. That decides whether a wait may spin. */
#include "driver/os/cores.h"
#include "mpibox.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct host {
    char kernel[64];
    cpu_set_t cores;
};

static struct host here;

const void *mpibox_describe_host(size_t *bytes)
{
    /* Containers have host names of their own, but share the kernel and its cores. */
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, here.kernel, sizeof here.kernel) <= 0)
        gethostname(here.kernel, sizeof here.kernel);
    if (file >= 0)
        close(file);
    sched_getaffinity(0, sizeof here.cores, &here.cores);
    *bytes = sizeof here;
    return &here;
}

void mpibox_meet(struct mpibox *box, int source, const struct message *head, const void *body,
                 size_t bytes)
{
    if (bytes == sizeof here && memcmp(body, here.kernel, sizeof here.kernel) == 0)
        message_enqueue(box, &box->neighbours, source, head, body, bytes);
}

void mpibox_set_pace(struct mpibox *box)
{
    const cpu_set_t **allowed = malloc((size_t)box->size * sizeof *allowed);
    int nodes = 0;
    int me = 0;
    for (struct queued_message *each = box->neighbours; each && allowed; each = each->next) {
        if (each->source == box->rank)
            me = nodes;
        allowed[nodes++] = &((const struct host *)each->body)->cores;
    }
    if (nodes > 0) {
        int sharing = cores_sharing(allowed, nodes, me);
        int cores_wanted = (nodes + sharing - 1) / sharing;
        atomic_store(&box->pace.nodes_per_core, sharing);
        atomic_store(&box->pace.rationed, cores_quota("") < cores_wanted);
    }
    free(allowed);
    message_queue_free(&box->neighbours);
}
