#include "debugger.h"

#include "driver/os/clock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define PATIENCE (60 * SECOND)

enum { BYSTANDER_STEPS = 3 };

/* Every so often it is stopped again while it comes back from the last stop. */
enum { AGAIN_EVERY = 7 };

static pid_t victim;
static struct board *board;

static _Noreturn void fail(const char *what)
{
    printf("the debugger is wrong: %s\n", what);
    kill(victim, SIGKILL);
    exit(1);
}

/* False once the victim has ended. */
static bool resume(int how)
{
    int status;

    do {
        if (ptrace(how, victim, NULL, NULL) != 0 || waitpid(victim, &status, 0) != victim)
            fail("ptrace fails");
    } while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGCHLD);
    if (WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP)
        fail("the victim has crashed");
    return WIFSTOPPED(status);
}

static unsigned char peek(const void *address)
{
    unsigned char byte;

    if (process_vm_readv(victim, &(struct iovec){&byte, 1}, 1, &(struct iovec){(void *)address, 1},
                         1, 0) != 1)
        fail("the victim's memory cannot be read");
    return byte;
}

static bool step_while_locked(const struct torment *torment, int depth)
{
    while (depth > 0) {
        if (!resume(torment->by_system_call ? PTRACE_SYSCALL : PTRACE_SINGLESTEP))
            return false;
        depth -= peek(board->lock) == board->holder;
    }
    return true;
}

/* The lock's third byte names the current state, if there is a switch. A rank alone keeps the lock.
 */
static bool is_shared(void)
{
    return peek((const char *)board->lock + 2) != 0;
}

static void keep_stopped(const struct torment *torment)
{
    int64_t began = clock_now();

    for (; is_shared() && peek(board->lock) == board->holder; clock_sleep(MILLISECOND))
        if (clock_now() - began > PATIENCE)
            fail("the broker has not taken the lock");
    long steps = board->bystander_steps + (torment->has_bystander ? BYSTANDER_STEPS : 0);
    while (board->bystander_steps < steps ||
           clock_now() - began < torment->least_ms * MILLISECOND) {
        if (clock_now() - began > PATIENCE)
            fail("the bystander is held up");
        clock_sleep(MILLISECOND);
    }
}

int debug(pid_t child, struct board *shared, const struct torment *torment)
{
    int stops = 0, status;

    victim = child;
    board = shared;
    if (waitpid(victim, &status, 0) != victim || !WIFSTOPPED(status))
        return 1;
    for (; stops < torment->stops; stops++) {
        if ((stops % AGAIN_EVERY != AGAIN_EVERY - 1 && !resume(PTRACE_CONT)) ||
            !step_while_locked(torment, torment->first_depth + stops * torment->stride))
            return 1;
        board->stops++;
        if (torment->kills)
            return kill(victim, SIGKILL) != 0 || waitpid(victim, NULL, 0) != victim;
        keep_stopped(torment);
    }
    printf("it was stopped %d times with the lock\n", stops);
    board->enough = true;
    while (resume(PTRACE_CONT))
        continue;
    return 0;
}
