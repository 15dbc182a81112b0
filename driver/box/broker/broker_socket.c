/*
 * The socket by which ranks find a cable's broker. Its name is abstract, so binding it elects one
 * broker and nothing is left behind. The broker sees a rank's end as the end of its connection.
 */
#include "cable_state.h"

#include "driver/os/daemon.h"
#include "driver/os/interrupt.h"
#include "driver/os/unshared.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE (60 * SECOND)
enum { DISCONNECT_MS = 2000, REQUEST_MS = 500, BROKERS_STARTED_MAX = 5, TRY_AGAIN = INT32_MIN };

union descriptors {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(REPLY_FDS * sizeof(int))];
};

/* The time is not started afresh by a signal, which may come more often than that. */
static bool is_readable(int socket, int milliseconds)
{
    struct pollfd event = {.fd = socket, .events = POLLIN};
    int64_t deadline = clock_now() + milliseconds * MILLISECOND;
    int ready;

    while ((ready = poll(&event, 1, milliseconds)) < 0 && errno == EINTR && milliseconds > 0)
        milliseconds = (int)((deadline - clock_min(clock_now(), deadline)) / MILLISECOND);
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

int broker_accept(int listener, struct broker_request *request, pid_t *pid)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket < 0)
        return -1;
    *request = (struct broker_request){0};
    if (is_same_user(socket, pid) && is_readable(socket, REQUEST_MS) &&
        recv(socket, request, sizeof *request, 0) > 0) {
        request->job[JOB_NAME_MAX] = '\0';
        return socket;
    }
    close(socket);
    return -1;
}

bool broker_reply(int socket, const struct broker_reply *reply, int segment_fd)
{
    union descriptors control = {0};
    struct iovec body = {(void *)reply, sizeof *reply};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};

    if (segment_fd >= 0) {
        int fds[REPLY_FDS] = {segment_fd, reply->ticket.fds[0], reply->ticket.fds[1]};
        size_t bytes = (1 + (size_t)reply->ticket.fd_count) * sizeof *fds;
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(bytes);
        control.header.cmsg_len = CMSG_LEN(bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds, bytes);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof *reply;
}

/* A broker that was just leaving hangs up without a word. */
static int receive_reply(int socket, struct broker_reply *reply, int *segment_fd)
{
    union descriptors control = {0};
    struct iovec body = {reply, sizeof *reply};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fds[REPLY_FDS] = {-1, -1, -1};

    unshared_begin();
    ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    bool lost = message.msg_flags & MSG_CTRUNC;
    if (length > 0 && message.msg_controllen > 0 && control.header.cmsg_len <= CMSG_LEN(sizeof fds))
        memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    for (int i = 0; i < REPLY_FDS && fds[i] >= 0; i++)
        lost |= (fds[i] = unshared_add(fds[i])) < 0;
    unshared_end(0);

    if (length <= 0)
        return TRY_AGAIN;
    if (reply->status)
        return fault_set(reply->status, "%.380s", reply->error);
    if (lost) {
        for (int i = 0; i < REPLY_FDS; i++)
            unshared_close(fds[i]);
        return fault_set(PAPERS_ESYS, "too many files are open to take the cable's");
    }
    *segment_fd = fds[0];
    memcpy(reply->ticket.fds, fds + 1, sizeof reply->ticket.fds);
    return 0;
}

struct address {
    struct sockaddr_un un;
    socklen_t size;
};

static int new_socket(void)
{
    return UNSHARED(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
}

const char *broker_format(void)
{
    static _Thread_local char text[32];

    snprintf(text, sizeof text, "%d.%zu", CABLE_FORMAT, sizeof(struct cable_segment));
    return text;
}

/* Connects before a new broker runs, so that it always has a rank whose leaving ends it. */
static int connect_or_start(const struct carrier *carrier, const char *arguments,
                            const struct address *at, int socket, int *started)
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
    } else if (++*started > BROKERS_STARTED_MAX) {
        status = fault_set(PAPERS_EBOX, "the cable's broker ends as soon as it starts");
    } else if (connect(socket, name, at->size) == 0) {
        status = daemon_start(
            (const char *[]){"cable", broker_format(), carrier->name, arguments, NULL}, listener);
    }
    unshared_close(listener);
    return status;
}

static int send_request(int socket, const struct broker_request *request,
                        struct broker_reply *reply, int *segment_fd)
{
    pid_t pid;

    if (!is_same_user(socket, &pid))
        return fault_set(PAPERS_EBUSY, "the cable is in use by another user's process");
    if (send(socket, request, sizeof *request, MSG_NOSIGNAL) < 0)
        return TRY_AGAIN;

    int status = interrupt_await_input(socket, (int)(PATIENCE / MILLISECOND));
    if (status == 0)
        return fault_set(PAPERS_EBOX, "the cable's broker does not answer");
    return status < 0 ? status : receive_reply(socket, reply, segment_fd);
}

int broker_connect(const struct carrier *carrier, const char *arguments,
                   const struct broker_request *request, struct broker_reply *reply,
                   int *segment_fd)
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
        reply->status = 0;
        status = connect_or_start(carrier, arguments, &at, socket, &started);
        if (status == 0)
            status = send_request(socket, request, reply, segment_fd);
        if (status == 0)
            return socket;
        /* A broker that has refused lets go of the cable before it hangs up. */
        if (status != TRY_AGAIN && reply->status)
            broker_disconnect(socket);
        else
            unshared_close(socket);
        if (status != TRY_AGAIN || (status = interrupt_check_open()) < 0)
            return status;
        clock_sleep(MILLISECOND);
    }
    return fault_set(PAPERS_EBUSY, "another process holds the name of the cable %s", name);
}

bool broker_has_gone(int socket)
{
    return is_readable(socket, 0);
}

void broker_disconnect(int socket)
{
    if (shutdown(socket, SHUT_WR) == 0)
        is_readable(socket, DISCONNECT_MS);
    unshared_close(socket);
}
