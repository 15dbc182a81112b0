/* What the kernel says that another process is doing. */
#ifndef DRIVER_PROCESS_H
#define DRIVER_PROCESS_H

#include <sys/types.h>

enum process_state {
    PROCESS_RUNNING, /* in any of its threads; or the system does not say */
    PROCESS_ASLEEP,
    PROCESS_STOPPED, /* by a signal or a debugger */
    PROCESS_GONE,    /* even if its parent has not yet waited for it */
};

enum process_state process_state(pid_t process);

#endif
