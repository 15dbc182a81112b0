/* A node's connection to the emulator. firmware/emulator/src/protocol.ts describes the messages. */
#ifndef DRIVER_BOX_PORTS_EMU_EMU_SOCKET_H
#define DRIVER_BOX_PORTS_EMU_EMU_SOCKET_H

#include <stdbool.h>

#include "emu.h"

enum emu_request {
    EMU_HELLO,
    EMU_GOODBYE,
    EMU_CLOCK,
    EMU_STEPS,
    EMU_SEND,
    EMU_RECEIVE,
    EMU_CONTROL,
    EMU_COMMAND,
};

enum emu_role { EMU_LINK, EMU_BULK, EMU_HID, EMU_COMMANDS, EMU_CLOCK_ONLY };

struct emu_socket {
    int fd;
    int owner;            /* the process that opened it: a forked child has no connection */
    uint8_t host;         /* on a link cable: which of PAPERS_EMU_COST's choices */
    uint64_t time_ns;     /* emulated, as of the last reply */
    int64_t time_good_to; /* the real time until which the emulator is sure to hold that */
};

struct emu_call {
    enum emu_request request;
    const void *payload;
    size_t length;
    void *reply; /* what does not fit is dropped */
    size_t capacity;
    bool then_idle;
};

int emu_socket_open(struct emu_socket *connection, enum emu_role role,
                    const struct papers_emu_place *place, char *why, size_t why_size);

/* Returns the reply's length, or a negative errno. After -EINVAL the reply is the cause, as text.
 */
int emu_socket_call(struct emu_socket *connection, const struct emu_call *call);

/* Spends `ns`, and then sleeps `until` that time, or for 0.1 s of real time. */
int emu_socket_pass(struct emu_socket *connection, int64_t ns, int64_t until, bool then_idle);
#define emu_socket_idle(connection) emu_socket_pass(connection, 0, 0, true)

uint64_t emu_socket_now(struct emu_socket *connection);
void emu_socket_close(struct emu_socket *connection);

/* As papers_emu_open_port(). A broker fills in the ticket, and a rank `attaches` by it. */
int emu_port_open(struct link_port **port, const struct papers_emu_place *place, enum emu_role role,
                  struct port_ticket *ticket, bool attaches, char *why, size_t why_size);

/* Returns a connected descriptor, starting the job's emulator if need be; or a negative errno. */
int emu_connect(const struct papers_emu_place *place, char *why, size_t why_size);

/* Writes the cause, and returns -code. */
int emu_explain(char *why, size_t why_size, int code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
