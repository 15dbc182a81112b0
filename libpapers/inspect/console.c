/* An emulator's console, with its failures as faults. */
#include "driver/box/ports/emu/emu.h"
#include "inspect.h"
#include "wording.h"

#include <errno.h>
#include <string.h>

enum { WHY_MAX = sizeof(struct fault){0}.message };

static void name_running(const char *name, const char *socket, void *why)
{
    (void)socket;
    text_append(why, WHY_MAX, "%s %s", strstr(why, "--job") ? "," : "; --job takes", name);
}

int console_open(const char *job, int nodes, struct papers_emu_console **console)
{
    const struct papers_emu_place place = {.job = job, .nodes = nodes};
    char why[WHY_MAX];
    int error = papers_emu_open_console(console, &place, why, sizeof why);
    if (error == -ENOENT && nodes == 0)
        papers_emu_list(name_running, why);
    if (error)
        return fault_set(PAPERS_EBOX, "%s", why);
    if (nodes > 0)
        papers_emu_console_idle(*console);
    return 0;
}

int console_command(struct papers_emu_console *console, const char *command, char *answer,
                    size_t capacity)
{
    int error = papers_emu_command(console, command, answer, capacity);
    return error ? fault_set(PAPERS_EBOX, "%s", answer) : 0;
}

void console_close(struct papers_emu_console *console)
{
    papers_emu_close_console(console);
}
