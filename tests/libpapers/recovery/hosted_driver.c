/* Linked ahead of the library, it adds the box "hosted": hosted.c, through standard input. */
#include "driver/box/client/client_api.h"
#include "driver/os/clock.h"
#include "engine/protocol.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int send_message(struct transport *t, const uint8_t *message, size_t length,
                        size_t answer_length)
{
    (void)t;
    (void)answer_length;
    return send(STDIN_FILENO, message, length, MSG_NOSIGNAL) > 0 ? 0 : PAPERS_EBOX;
}

static int receive_message(struct transport *t, uint8_t *message, bool spin)
{
    (void)t;
    (void)spin;
    ssize_t length = recv(STDIN_FILENO, message, ENGINE_MESSAGE_MAX, MSG_DONTWAIT);
    return length > 0 ? (int)length : length < 0 && errno == EAGAIN ? 0 : PAPERS_EBOX;
}

static void await_message(struct transport *t, int64_t limit_ns)
{
    (void)t;
    struct timespec limit = clock_timespec(limit_ns);
    ppoll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, &limit, NULL);
}

static void close_socket(struct transport *t)
{
    (void)t;
    close(STDIN_FILENO);
}

static int hosted_open(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    static const struct transport_ops ops = {.send = send_message,
                                             .receive = receive_message,
                                             .wait = await_message,
                                             .close = close_socket};
    static struct transport transport = {.ops = &ops, .error = "the socket has closed"};
    (void)arguments;
    return client_open(&transport, spec, job);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_driver_find(const char *box, const struct driver **driver, const char **arguments);
int __wrap_driver_find(const char *box, const struct driver **driver, const char **arguments);

int __wrap_driver_find(const char *box, const struct driver **driver, const char **arguments)
{
    static const struct driver hosted = {
        .name = "hosted", .open = hosted_open, CLIENT_DRIVER_CALLS};
    if (strcmp(box, hosted.name) != 0)
        return __real_driver_find(box, driver, arguments);
    *driver = &hosted;
    *arguments = "";
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
