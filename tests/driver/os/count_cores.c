/* Counting the cores that a job really has. */
#include "driver/os/cores.h"
#include "tests/tap.h"

#include <math.h>

static int sharing(const unsigned *masks, int nodes, int me)
{
    cpu_set_t sets[8];
    const cpu_set_t *allowed[8];
    for (int node = 0; node < nodes; node++) {
        CPU_ZERO(&sets[node]);
        for (int core = 0; core < 8; core++)
            if (masks[node] >> core & 1)
                CPU_SET(core, &sets[node]);
        allowed[node] = &sets[node];
    }
    return cores_sharing(allowed, nodes, me);
}

int main(void)
{
    check(sharing((unsigned[]){1, 2, 4, 8}, 4, 2) == 1, "nodes pinned apart have a core each");
    check(sharing((unsigned[]){3, 3}, 2, 0) == 1, "so do two that float on two cores");
    check(sharing((unsigned[]){3, 3, 3, 3, 3}, 5, 0) == 3, "five on two cores share by three");
    check(sharing((unsigned[]){1, 1, 14}, 3, 0) == 2, "two pinned together share, with cores idle");
    check(sharing((unsigned[]){1, 1, 14}, 3, 2) == 1, "while the third has its own");

    check(cores_quota("tests/driver/os/cgroups/v2") == 1.5,
          "a cgroup 2 quota counts from a parent");
    check(cores_quota("tests/driver/os/cgroups/v1") == 0.5, "a cgroup 1 quota counts");
    check(isinf(cores_quota("tests/driver/os/cgroups/none")), "no cgroup is no quota");
    return done_testing();
}
