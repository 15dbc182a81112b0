/* papers setup: what a Raspberry Pi needs once, for the box spi to be fast and need no root. */
#include "cli/command.h"
#include "cli/common/replacement.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
    "Usage: papers setup [--undo] [--dry-run] [--yes] [--user NAME]\n"
    "Prepares a Raspberry Pi 3, 4 or 5 for the box spi: it hands SPI0's registers and the GPIO\n"
    "lines to a group, pins the core clock, and turns a Pi 5's PCIe power saving off. It lists\n"
    "the changes, and asks. It is the only command that needs root. Without it, spi uses "
    "spidev.\n\n"
    "  --undo       put back what setup changed\n"
    "  --dry-run    only list the changes\n"
    "  --yes        do not ask\n"
    "  --user NAME  who joins the group (default: whoever ran sudo)\n\n"
    "Examples:\n"
    "  sudo papers setup && sudo reboot\n"
    "  papers setup --dry-run\n";

static bool is_confirmed(void)
{
    char answer[16], problem[VALUE_PROBLEM_MAX];
    bool yes = false;

    fputs("Go ahead? [y/N] ", stdout);
    fflush(stdout);
    if (!fgets(answer, sizeof answer, stdin)) {
        putchar('\n');
        return false;
    }
    return value_flag("", answer, &yes, problem) && yes;
}

static int write_file(const struct setup_change *change)
{
    struct replacement file;

    if (!replacement_open(&file, change->name))
        return complain("cannot write %s: %m", change->name);
    fwrite(change->bytes, 1, change->size, file.file);
    return replacement_commit(&file) ? 0 : complain("cannot write %s: %m", change->name);
}

/* The system's own tools lock the files, and keep gshadow in step. */
static int change_group(const struct setup_change *change, const char *root)
{
    static const char *const tools[][2] = {[SETUP_MAKE_GROUP] = {"/usr/sbin/groupadd", "-r"},
                                           [SETUP_DELETE_GROUP] = {"/usr/sbin/groupdel"},
                                           [SETUP_JOIN] = {"/usr/sbin/usermod", "-aG"},
                                           [SETUP_LEAVE] = {"/usr/sbin/usermod", "-rG"}};
    const char *const *tool = tools[change->action];
    const char *words[8] = {tool[0], "--prefix", root};
    const char **word = words + (*root ? 3 : 1);
    pid_t child;
    int status = 1;

    if (tool[1])
        *word++ = tool[1];
    *word++ = change->name;
    *word = *change->user ? change->user : NULL;
    errno = posix_spawn(&child, *words, NULL, NULL, (char *const *)words, environ);
    if (errno || waitpid(child, &status, 0) < 0)
        return complain("cannot run %s: %m", *words);
    return status ? complain("%s failed on the group %s", *words, change->name) : 0;
}

static int apply(const struct setup_plan *plan)
{
    const struct setup_change *end = plan->changes + plan->count;
    int status = 0;

    umask(022);
    for (const struct setup_change *each = plan->changes; each < end; each++)
        if (each->action == SETUP_WRITE && !replacement_check(each->name))
            return complain("cannot write %s: %m; nothing was changed", each->name);
    for (const struct setup_change *each = plan->changes; each < end && status == 0; each++) {
        if (each->action == SETUP_WRITE)
            status = write_file(each);
        else if (each->action != SETUP_REMOVE)
            status = change_group(each, plan->root);
        else if (unlink(each->name) != 0)
            status = complain("cannot remove %s: %m", each->name);
    }
    return status ? complain("stopped part way: run it again once that is mended") : 0;
}

static int offer(const struct setup_plan *plan, bool undo, bool dry_run, bool yes)
{
    char text[PATH_MAX + 256];

    if (plan->count == 0) {
        puts(undo ? "There is nothing to undo." : "This Pi is set up already.");
        return EXIT_SUCCESS;
    }
    puts(dry_run ? "This would:" : "This will:");
    for (int i = 0; i < plan->count; i++) {
        setup_describe(&plan->changes[i], text, sizeof text);
        printf("  %s\n", text);
    }
    fflush(stdout);
    if (dry_run)
        return EXIT_SUCCESS;
    if (!*plan->root && geteuid() != 0)
        return complain("that needs root: run it again with sudo");
    if (!yes && !is_confirmed())
        return complain("nothing was changed; --yes goes ahead without asking");
    if (apply(plan) != 0)
        return EXIT_FAILURE;
    puts(undo ? "Done. It takes effect at the next boot."
              : "Done. Reboot, and then run `papers doctor --box spi`.");
    return EXIT_SUCCESS;
}

static int setup(int argc, char **argv)
{
    static const struct option known[] = {{"undo", no_argument, NULL, 'u'},
                                          {"dry-run", no_argument, NULL, 'd'},
                                          {"yes", no_argument, NULL, 'y'},
                                          {"user", required_argument, NULL, 'U'},
                                          {0}};
    static struct setup_plan plan;
    bool undo = false, dry_run = false, yes = false;
    const char *user = NULL;

    for (int option; (option = next_option(argc, argv, "y", known)) != -1;) {
        undo |= option == 'u';
        dry_run |= option == 'd';
        yes |= option == 'y';
        if (option == 'U')
            user = value_trim(optarg);
    }
    refuse_operands(argc, argv);
    if (undo && user)
        usage_error("--undo is for every user that setup added, so it takes no --user");
    user = user ? user : setup_usual_user();

    int status = setup_plan(user, undo, &plan);
    if (status)
        return complain("%s", papers_strerror(status));
    if (!user && !undo)
        puts("No user will join the group: name one with --user.");
    status = offer(&plan, undo, dry_run, yes);
    setup_free(&plan);
    return status;
}

const struct command setup_command = {"setup", "prepare a Raspberry Pi for the box spi", help,
                                      setup};
