#include "schedule.h"
#include "workload.h"

/* How many of MPICH's algorithms suit a call is known only once it runs. Few have more.
 */
enum { ALGORITHMS_RECKONED = 10 };

void plan_check_rows(const struct plan *plan, int groups)
{
    long rows = 0, paths = __builtin_popcount((unsigned)plan->paths & ~(unsigned)PATH_ALGORITHMS);
    paths += plan->paths & PATH_ALGORITHMS ? ALGORITHMS_RECKONED : !plan->paths;
    for (int i = 0; i < plan->ops.count; i++)
        rows += workloads[plan->ops.items[i]].takes_bytes ? plan->sizes.count : 1;
    rows *= paths * groups;
    if (rows > RESULTS_MAX)
        usage_error("that plan makes up to %ld results, and a run holds at most %d: ask for fewer "
                    "node counts, operations, sizes or paths",
                    rows, RESULTS_MAX);
}
