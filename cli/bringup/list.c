/* papers list: the boxes in reach. */
#include "cli/command.h"

#include <stdlib.h>

static const char help[] =
    "Usage: papers list [--box BOX] [--job NAME]\n"
    "Lists the boxes in reach, with the firmware's version and what is on each port, and your\n"
    "jobs on shm and mpi. Idle lines are driven only if the box spi or gpio is named.\n\n"
    "  --box BOX   only this box, or this kind (default: $PAPERS_BOX, else all in reach)\n"
    "  --job NAME  on shm, mpi and emu, only this job (default: $PAPERS_JOB)\n\n"
    "Examples:\n"
    "  papers list\n"
    "  papers list --box spi\n";

static void print_panel(const struct panel *panel, void *troubles)
{
    if (*panel->trouble) {
        complain("%s: %s", panel->name, panel->trouble);
        ++*(int *)troubles;
        return;
    }
    int width = panel_holds_width(panel);
    printf("%s: %s\n", panel->name, panel->facts);
    for (const struct row *row = panel->rows; row < panel->rows + panel->row_count; row++)
        printf("  %-8s %-*s%s%s\n", row->label, *row->state ? width : 0, row->holds,
               *row->state ? "  " : "", row->state);
}

static int list(int argc, char **argv)
{
    static const struct option known[] = {
        {"box", required_argument, NULL, 'b'}, {"job", required_argument, NULL, 'j'}, {0}};
    const char *box = NULL;
    const char *job = NULL;
    for (int option; (option = next_option(argc, argv, "", known)) != -1;)
        *(option == 'b' ? &box : &job) = optarg;
    refuse_operands(argc, argv);

    struct scope scope = parse_scope(box, job, EMULATOR_EITHER);
    int troubles = 0;
    int found = panels_visit(&scope, print_panel, &troubles);
    if (found < 0)
        return complain("%s", papers_strerror(found));
    if (found == 0)
        print_nothing_found(stdout, &scope);
    if ((scope_has(&scope, KIND_USB) || scope.kind == KIND_HID) && inspect_boot_roms(NULL) > 0)
        puts("usb: a Pico is in its bootloader; `papers flash` makes it a box");
    if (troubles)
        fputs("'papers doctor' looks for the cause.\n", stderr);
    bool is_missing = found == 0 && scope_has_firmware(&scope);
    return troubles || is_missing ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command list_command = {"list", "list the boxes in reach, and what is on their ports",
                                     help, list};
