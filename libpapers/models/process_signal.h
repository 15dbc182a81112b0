/* The processes that job control and gang scheduling act on. */
#ifndef LIBPAPERS_MODELS_PROCESS_SIGNAL_H
#define LIBPAPERS_MODELS_PROCESS_SIGNAL_H

#include <signal.h>
#include <unistd.h>

/* As kill(), and reaches the whole process group if `process` leads one that we are not in. */
static inline int process_signal(pid_t process, int number)
{
    return kill(getpgid(process) == process && getpgrp() != process ? -process : process, number);
}

#endif
