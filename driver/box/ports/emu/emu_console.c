/* Commands to the emulator itself. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "emu_socket.h"

enum { LONGEST_COMMAND = 4096 };

struct papers_emu_console {
    struct emu_socket connection;
};

int papers_emu_open_console(struct papers_emu_console **console,
                            const struct papers_emu_place *place, char *why, size_t why_size)
{
    *console = malloc(sizeof **console);
    if (!*console)
        return emu_explain(why, why_size, ENOMEM, "out of memory");

    int result = emu_socket_open(&(*console)->connection, EMU_COMMANDS, place, why, why_size);

    if (result < 0) {
        free(*console);
        *console = NULL;
    }
    return result;
}

int papers_emu_command(struct papers_emu_console *console, const char *command, char *answer,
                       size_t answer_size)
{
    const struct emu_call call = {EMU_COMMAND, command,     strlen(command),
                                  answer,      answer_size, false};

    if (call.length > LONGEST_COMMAND)
        return emu_explain(answer, answer_size, E2BIG, "a command has at most %d characters",
                           LONGEST_COMMAND);

    int length = emu_socket_call(&console->connection, &call);

    if (length == -ENOTCONN)
        return emu_explain(answer, answer_size, ENOTCONN, "the emulator has ended");
    if (length < 0)
        return length;
    if ((size_t)length == answer_size)
        return emu_explain(answer, answer_size, ENOBUFS, "the answer is too long");
    answer[length] = '\0';
    return 0;
}

void papers_emu_console_idle(struct papers_emu_console *console)
{
    emu_socket_idle(&console->connection);
}

void papers_emu_close_console(struct papers_emu_console *console)
{
    if (console)
        emu_socket_close(&console->connection);
    free(console);
}
