/*
 * The socket by which ranks find a cable's keeper. Its name is abstract, so binding it elects one
 * keeper and nothing is left behind. The keeper sees a rank's end as the end of its connection.
 */
#include "segment.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE (60 * SECOND)
enum { FAREWELL_MS = 2000, PETITION_MS = 500, KEEPERS_STARTED_MAX = 5, TRY_AGAIN = INT32_MIN };

union descriptors {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(GRANT_FDS * sizeof(int))];
};

static bool is_readable(int socket, int milliseconds)
{
    struct pollfd event = {.fd = socket, .events = POLLIN};
    int ready;

    while ((ready = poll(&event, 1, milliseconds)) < 0 && errno == EINTR)
        continue;
    return ready > 0;
}

static bool is_same_user(int socket, pid_t *pid)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;

    *pid = peer.pid;
    return known && peer.uid == geteuid();
}

int door_admit(int listener, struct petition *petition, pid_t *pid)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket < 0)
        return -1;
    *petition = (struct petition){0};
    if (is_same_user(socket, pid) && is_readable(socket, PETITION_MS) &&
        recv(socket, petition, sizeof *petition, 0) > 0) {
        petition->job[JOB_NAME_MAX] = '\0';
        return socket;
    }
    close(socket);
    return -1;
}

bool door_answer(int socket, const struct grant *grant, int segment_fd)
{
    union descriptors control = {0};
    struct iovec body = {(void *)grant, sizeof *grant};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};

    if (segment_fd >= 0) {
        int fds[GRANT_FDS] = {segment_fd, grant->ticket.fds[0], grant->ticket.fds[1]};
        size_t bytes = (1 + (size_t)grant->ticket.fd_count) * sizeof *fds;
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(bytes);
        control.header.cmsg_len = CMSG_LEN(bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds, bytes);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof *grant;
}

/* A keeper that was just leaving hangs up without a word. */
static int hear_answer(int socket, struct grant *grant, int *segment_fd)
{
    union descriptors control = {0};
    struct iovec body = {grant, sizeof *grant};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fds[GRANT_FDS] = {-1, -1, -1};

    if (!is_readable(socket, (int)(PATIENCE / MILLISECOND)))
        return fault_set(PAPERS_EBOX, "the process that keeps the cable does not answer");
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0)
        return TRY_AGAIN;
    if (grant->status)
        return fault_set(grant->status, "%.380s", grant->error);
    if (message.msg_controllen > 0 && control.header.cmsg_len <= CMSG_LEN(sizeof fds))
        memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    *segment_fd = fds[0];
    memcpy(grant->ticket.fds, fds + 1, sizeof grant->ticket.fds);
    return 0;
}

struct address {
    struct sockaddr_un un;
    socklen_t size;
};

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

/* Connects before a new keeper runs, so that it always has a rank whose leaving ends it. */
static int knock(const struct carrier *carrier, const char *arguments, const struct address *at,
                 int socket, int *started)
{
    const struct sockaddr *name = (const struct sockaddr *)&at->un;

    if (connect(socket, name, at->size) == 0)
        return 0;

    int status = TRY_AGAIN;
    int listener = new_socket();
    if (listener < 0)
        return fault_errno("making the cable's socket");
    if (bind(listener, name, at->size) != 0 || listen(listener, SOMAXCONN) != 0) {
        if (errno != EADDRINUSE)
            status = fault_errno("making the cable's socket");
    } else if (++*started > KEEPERS_STARTED_MAX) {
        status =
            fault_set(PAPERS_EBOX, "the process that keeps the cable ends as soon as it starts");
    } else if (connect(socket, name, at->size) == 0) {
        status = keeper_start(carrier, arguments, listener);
    }
    close(listener);
    return status;
}

static int petition_keeper(int socket, const struct petition *petition, struct grant *grant,
                           int *segment_fd)
{
    pid_t pid;

    if (!is_same_user(socket, &pid))
        return fault_set(PAPERS_EBUSY, "the cable is in use by another user's process");
    if (send(socket, petition, sizeof *petition, MSG_NOSIGNAL) < 0)
        return TRY_AGAIN;
    return hear_answer(socket, grant, segment_fd);
}

int door_ask(const struct carrier *carrier, const char *arguments, const struct petition *petition,
             struct grant *grant, int *segment_fd)
{
    struct address at = {.un.sun_family = AF_UNIX};
    char name[sizeof at.un.sun_path - sizeof "-papers-cable-"];
    int status = carrier->identify(arguments, name, sizeof name);
    int started = 0;

    if (status)
        return status;
    int length = snprintf(at.un.sun_path + 1, sizeof at.un.sun_path - 1, "papers-cable-%s", name);
    at.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);

    for (int64_t deadline = clock_now() + PATIENCE; clock_now() < deadline;) {
        int socket = new_socket();
        if (socket < 0)
            return fault_errno("making the cable's socket");
        status = knock(carrier, arguments, &at, socket, &started);
        if (status == 0)
            status = petition_keeper(socket, petition, grant, segment_fd);
        if (status == 0)
            return socket;
        if (status != TRY_AGAIN) {
            door_leave(socket);
            return status;
        }
        close(socket);
        clock_sleep(MILLISECOND);
    }
    return fault_set(PAPERS_EBUSY, "another process holds the name of the cable %s", name);
}

bool door_keeper_has_gone(int socket)
{
    return is_readable(socket, 0);
}

void door_leave(int socket)
{
    if (shutdown(socket, SHUT_WR) == 0)
        is_readable(socket, FAREWELL_MS);
    close(socket);
}
