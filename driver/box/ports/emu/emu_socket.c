#include "emu_socket.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "driver/os/clock.h"
#include "driver/os/interrupt.h"
#include "driver/os/unshared.h"

enum { PROTOCOL_VERSION = 2, HELLO_ATTEMPTS = 3 };

/* The emulator holds a thread's time for at least twice as long as this. */
#define TIME_GOOD_FOR MILLISECOND

/* It answers within moments of real time unless it has been stopped. */
#define SILENCE_LIMIT_MS 120000

struct reply_header {
    uint32_t length;
    uint32_t status;
    uint64_t time_ns;
};

static const int status_errors[] = {0, ETIMEDOUT, ENODEV, EPIPE, EINVAL};

int emu_explain(char *why, size_t why_size, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why, why_size, format, arguments);
    va_end(arguments);
    return -code;
}

static void consume(struct msghdr *message, size_t length)
{
    for (size_t i = 0; i < message->msg_iovlen; i++) {
        struct iovec *part = &message->msg_iov[i];
        size_t taken = length < part->iov_len ? length : part->iov_len;

        if (taken > 0)
            part->iov_base = (char *)part->iov_base + taken;
        part->iov_len -= taken;
        length -= taken;
    }
}

static bool send_request(int fd, const struct emu_call *call)
{
    uint32_t header[] = {htole32((uint32_t)call->length), htole32(call->request),
                         htole32((uint32_t)syscall(SYS_gettid)), htole32(call->then_idle)};
    struct iovec parts[] = {{header, sizeof header}, {(void *)call->payload, call->length}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            return false;
        consume(&message, sent < 0 ? 0 : (size_t)sent);
    }
    return true;
}

struct silence {
    int periods;
    int64_t first_signal;
};

/* After a read that got nothing. A prompt reply is waited for, so that the node leaves in order. */
static bool goes_on_waiting(struct silence *silence)
{
    if (errno == EINTR && silence->first_signal == 0)
        silence->first_signal = clock_now();
    if (errno == EINTR)
        return clock_now() - silence->first_signal < INTERRUPT_PERIOD_MS * MILLISECOND ||
               interrupt_check_open() >= 0;
    return errno == EAGAIN && ++silence->periods < SILENCE_LIMIT_MS / INTERRUPT_PERIOD_MS &&
           interrupt_check_open() >= 0;
}

static bool receive_reply(int fd, struct reply_header *header, const struct emu_call *call)
{
    char excess[512];
    struct silence silence = {0};
    struct iovec parts[] = {{header, sizeof *header}, {call->reply, call->capacity}, {NULL, 0}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};

    for (size_t got = 0; got < sizeof *header || got < sizeof *header + le32toh(header->length);) {
        parts[2] = (struct iovec){excess, sizeof excess};
        ssize_t received = recvmsg(fd, &message, 0);

        if (received < 0 && goes_on_waiting(&silence))
            continue;
        if (received <= 0)
            return false;
        consume(&message, (size_t)received);
        got += (size_t)received;
    }
    return true;
}

static void hang_up(struct emu_socket *connection)
{
    unshared_close(connection->fd);
    connection->fd = -1;
}

int emu_socket_call(struct emu_socket *connection, const struct emu_call *call)
{
    struct reply_header header = {0};

    if (connection->fd < 0 || !send_request(connection->fd, call) ||
        !receive_reply(connection->fd, &header, call) ||
        le32toh(header.status) >= sizeof status_errors / sizeof *status_errors) {
        hang_up(connection);
        return -ENOTCONN;
    }
    connection->time_ns = le64toh(header.time_ns);
    connection->time_good_to = call->then_idle ? 0 : clock_now() + TIME_GOOD_FOR;

    int error = status_errors[le32toh(header.status)];
    size_t length = le32toh(header.length);

    if (length > call->capacity)
        length = call->capacity;
    if (error == EINVAL && call->capacity > 0)
        ((char *)call->reply)[length < call->capacity ? length : length - 1] = '\0';
    return error != 0 ? -error : (int)length;
}

int emu_socket_open(struct emu_socket *connection, enum emu_role role,
                    const struct papers_emu_place *place, char *why, size_t why_size)
{
    const uint32_t hello[] = {htole32(PROTOCOL_VERSION), htole32(role),
                              htole32((uint32_t)place->node), htole32((uint32_t)place->nodes)};
    const struct emu_call call = {EMU_HELLO, hello, sizeof hello, why, why_size, false};
    const struct timeval period = {.tv_usec = INTERRUPT_PERIOD_MS * 1000L};

    /* An emulator whose last node has just left may still take a connection, and drop it. */
    for (int attempt = 0; attempt < HELLO_ATTEMPTS; attempt++) {
        *connection =
            (struct emu_socket){.fd = emu_connect(place, why, why_size), .owner = getpid()};
        if (connection->fd < 0)
            return connection->fd;
        setsockopt(connection->fd, SOL_SOCKET, SO_RCVTIMEO, &period, sizeof period);

        int result = emu_socket_call(connection, &call);

        connection->host = result > 0 ? (uint8_t)*why : 0;
        if (result >= 0)
            return 0;
        hang_up(connection);
        if (result != -ENOTCONN)
            return result;
        if (interrupt_check_open() < 0)
            return emu_explain(why, why_size, ECANCELED, "the emulator has not answered");
    }
    return emu_explain(why, why_size, ENOTCONN, "the emulator ended as soon as it started");
}

int emu_socket_pass(struct emu_socket *connection, int64_t ns, int64_t until, bool then_idle)
{
    const uint64_t times[] = {htole64(ns), htole64(until > 0 ? until : 0)};

    return emu_socket_call(connection,
                           &(struct emu_call){EMU_CLOCK, times, sizeof times, NULL, 0, then_idle});
}

uint64_t emu_socket_now(struct emu_socket *connection)
{
    if (clock_now() >= connection->time_good_to)
        emu_socket_pass(connection, 0, 0, false);
    return connection->time_ns;
}

void emu_socket_close(struct emu_socket *connection)
{
    if (connection->owner != getpid())
        return;
    emu_socket_call(connection, &(struct emu_call){.request = EMU_GOODBYE});
    hang_up(connection);
}
