/* How much processor the nodes on this host really have. */
#ifndef DRIVER_OS_CORES_H
#define DRIVER_OS_CORES_H

#include <sched.h>

/*
 * The nodes that share each core of node `me`, rounded up, given everyone's affinity. A pinned node
 * sees only its own core, so one mask alone says nothing.
 */
int cores_sharing(const cpu_set_t *const *allowed, int nodes, int me);

/*
 * The tightest CPU quota of this process's cgroup and its ancestors, in cores; infinity if none.
 * `root` is put before /proc and /sys.
 */
double cores_quota(const char *root);

#endif
