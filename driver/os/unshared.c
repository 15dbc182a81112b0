#include "unshared.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int *fds;
static size_t count;

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    while (count > 0)
        close(fds[--count]);
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void unshared_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

int unshared_end(int result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

int unshared_add(int fd)
{
    /* If a standard stream was closed, what the program prints must not land here. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (fd < 0)
        return -1;

    int *grown = realloc(fds, (count + 1) * sizeof *fds);
    if (!grown) {
        close(fd);
        errno = ENOMEM;
        return -1;
    }
    fds = grown;
    return fds[count++] = fd;
}

void unshared_close(int fd)
{
    if (fd < 0)
        return;
    unshared_begin();
    for (size_t i = 0; i < count; i++)
        if (fds[i] == fd)
            fds[i] = fds[--count];
    if (count == 0) {
        free(fds);
        fds = NULL;
    }
    unshared_end(close(fd));
}
