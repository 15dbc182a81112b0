/* Works out what `papers setup` has to change on this Pi, or to put back. It changes nothing. */
#include "pi_setup.h"

#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODULE "uio_pdrv_genirq"
#define PREAMBLE "# Written by `papers setup`, and removed by `papers setup --undo`.\n"
#define RULES "/etc/udev/rules.d/99-zz-papers-spi.rules" /* last, so that it has the last word */

/* The rules' file also lists what setup did to the groups, so that undoing takes back only that. */
#define MADE_GROUP "# Setup made the group "
#define ADDED_MEMBER "# Setup added the member "

enum { FILE_MAX = 4 << 20 };

struct planning {
    struct setup_plan *plan;
    struct pi_board board;
    bool undo;
    int status; /* the first failure, after which nothing is added */
    char path[PATH_MAX];
    const char *boot;
    char group[SETUP_NAME_MAX];
};

#define REFUSE(p, ...)                                                                             \
    ((p)->status = (p)->status ? (p)->status : fault_set(PAPERS_ECONFIG, __VA_ARGS__))

/* It lasts until the next call. */
__attribute__((format(printf, 2, 3))) static char *rooted(struct planning *p, const char *format,
                                                          ...)
{
    va_list arguments;
    int used = snprintf(p->path, sizeof p->path / 2, "%.2000s", p->plan->root);
    va_start(arguments, format);
    vsnprintf(p->path + used, sizeof p->path / 2, format, arguments);
    va_end(arguments);
    return p->path;
}

/* Gives a whole file with a 0 after it, to be freed; or NULL, which is no failure if it is absent.
 */
static char *load(struct planning *p, const char *path, size_t *size)
{
    FILE *file = fopen(path, "re");
    char *bytes = file ? malloc(FILE_MAX + 1) : NULL;
    *size = bytes ? fread(bytes, 1, FILE_MAX + 1, file) : 0;
    bool failed = file ? !bytes || ferror(file) : errno != ENOENT;
    if (failed || *size > FILE_MAX) {
        REFUSE(p, "cannot read %s: %s", path, strerror(failed ? errno : EFBIG));
        free(bytes);
        bytes = NULL;
    }
    if (bytes)
        bytes[*size] = '\0';
    if (file)
        fclose(file);
    return bytes;
}

static bool holds(struct planning *p, const char *path, const char *text)
{
    size_t size;
    char *bytes = load(p, path, &size);
    bool found = bytes && memmem(bytes, size, text, strlen(text));
    free(bytes);
    return found;
}

/* ---- Whether it can be done ---- */

static const char *if_labelled(struct planning *p, const char *label)
{
    return access(rooted(p, "/proc/device-tree/__symbols__/%s", label), F_OK) == 0 ? label : NULL;
}

static void identify_board(struct planning *p)
{
    struct pi_board *board = &p->board;
    const char *path = rooted(p, "/proc/device-tree/compatible");

    p->plan->has_rp1 = board->has_rp1 = holds(p, path, "brcm,bcm2712");
    p->plan->is_pi = board->has_rp1 || holds(p, path, "brcm,bcm2711") ||
                     holds(p, path, "brcm,bcm2837") || holds(p, path, "brcm,bcm2710");
    if (!p->plan->is_pi)
        REFUSE(p, "this is not a Raspberry Pi 3, 4 or 5; on other boards the box spi uses spidev, "
                  "and needs no setup");
    board->gpio_label = if_labelled(p, board->has_rp1 ? "rp1_gpio" : "gpio");
    board->spi_label = if_labelled(p, board->has_rp1 ? "rp1_spi0" : "spi0");
    if (!board->spi_label && !board->has_rp1)
        board->spi_label = if_labelled(p, "spi");
    if (!board->gpio_label || !board->spi_label)
        REFUSE(p, "this kernel's device tree does not name the header's SPI0; Raspberry Pi's own "
                  "kernel does");
}

/* Without the module the overlay would only take spidev away. */
static void check_module(struct planning *p)
{
    size_t size;
    char *release = load(p, rooted(p, "/proc/sys/kernel/osrelease"), &size);
    int length = release ? (int)strcspn(release, "\n") : 0;

    if (!release ||
        !holds(p, rooted(p, "/lib/modules/%.*s/modules.dep", length, release), "/" MODULE ".ko"))
        REFUSE(p, "this kernel has no module " MODULE ", as Raspberry Pi's own has; without setup "
                  "the box spi uses spidev");
    free(release);
}

static void check_spi_is_free(struct planning *p)
{
    glob_t found;

    if (glob(rooted(p, "/sys/bus/spi/devices/spi0.*/modalias"), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!holds(p, found.gl_pathv[i], "spidev"))
                REFUSE(p,
                       "SPI0 has a device that setup would cut off: see %s, and take its "
                       "overlay out of config.txt",
                       found.gl_pathv[i]);
    globfree(&found);
}

/* Newer systems leave a config.txt in /boot that only points to the real one. */
static void find_boot(struct planning *p)
{
    static const char *const folders[] = {"/boot/firmware", "/boot"};

    for (size_t i = 0; i < sizeof folders / sizeof *folders && !p->boot; i++)
        if (access(rooted(p, "%s/config.txt", folders[i]), F_OK) == 0 &&
            access(rooted(p, "%s/overlays", folders[i]), F_OK) == 0)
            p->boot = folders[i];
    if (!p->boot)
        REFUSE(p, "neither /boot/firmware nor /boot has config.txt and overlays: mount the boot "
                  "partition");
}

/* ---- The changes ---- */

static struct setup_change *add(struct planning *p, enum setup_action action, const char *name)
{
    if (p->plan->count == SETUP_CHANGES_MAX)
        REFUSE(p, "there are more than %d things to change; see " RULES, SETUP_CHANGES_MAX);
    if (p->status)
        return NULL;
    struct setup_change *change = &p->plan->changes[p->plan->count++];
    change->action = action;
    snprintf(change->name, sizeof change->name, "%s", name);
    return change;
}

/* Has the file at p->path hold these bytes; or with NULL, be absent. */
static void want_file(struct planning *p, const char *purpose, const char *bytes, size_t size)
{
    size_t old_size;
    char *old = load(p, p->path, &old_size);
    bool differs = bytes && old ? size != old_size || memcmp(bytes, old, size) != 0 : bytes != old;
    struct setup_change *change =
        differs ? add(p, bytes ? SETUP_WRITE : SETUP_REMOVE, p->path) : NULL;

    free(old);
    if (!change)
        return;
    change->purpose = purpose;
    change->size = size;
    if (bytes && (change->bytes = malloc(size + 1)))
        memcpy(change->bytes, bytes, size);
    else if (bytes)
        p->status = fault_no_memory();
}

static void want_text(struct planning *p, const char *name, const char *purpose, const char *text)
{
    rooted(p, "%s", name);
    want_file(p, purpose, p->undo ? NULL : text, text ? strlen(text) : 0);
}

struct draft {
    char *bytes;
    size_t size;
    FILE *out;
};

static bool start_draft(struct planning *p, struct draft *draft)
{
    if (p->status == 0 && !(draft->out = open_memstream(&draft->bytes, &draft->size)))
        p->status = fault_no_memory();
    return p->status == 0;
}

static void want_draft(struct planning *p, const char *purpose, struct draft *draft)
{
    if (fclose(draft->out) == 0)
        want_file(p, purpose, draft->bytes, draft->size);
    else
        p->status = fault_no_memory();
    free(draft->bytes);
}

static void plan_config(struct planning *p)
{
    bool pins_clock = !p->board.has_rp1;
    const char *const lines[] = {p->undo ? NULL : "dtoverlay=" SETUP_NAME,
                                 pins_clock ? SETUP_PINNED_CLOCK : NULL, NULL};
    const char *path = rooted(p, "%s/config.txt", p->boot);
    struct draft draft;
    size_t size;
    char *text = load(p, path, &size);

    if (text && strlen(text) != size)
        REFUSE(p, "%s is not plain text; save it as ASCII or UTF-8", path);
    if (text && !p->undo &&
        (boot_config_sets(text, "overlay_prefix") || boot_config_sets(text, "os_prefix")))
        REFUSE(p, "%s sets os_prefix or overlay_prefix, so the Pi might not find the overlay",
               path);
    if (text && start_draft(p, &draft)) {
        const char *problem = write_boot_config(draft.out, text, lines);
        if (problem)
            REFUSE(p, "%s %s", path, problem);
        want_draft(p,
                   p->undo      ? "without setup's lines"
                   : pins_clock ? "adds dtoverlay=" SETUP_NAME ", and " SETUP_PINNED_CLOCK
                                  " to pin the core clock"
                                : "adds dtoverlay=" SETUP_NAME,
                   &draft);
    }
    free(text);
}

static void plan_files(struct planning *p)
{
    const char *purpose = "the overlay, which takes SPI0 from spidev for the box spi";
    struct draft draft;

    rooted(p, "%s/overlays/" SETUP_NAME ".dtbo", p->boot);
    if (p->undo) {
        want_file(p, purpose, NULL, 0);
    } else if (start_draft(p, &draft)) {
        write_overlay(draft.out, &p->board);
        want_draft(p, purpose, &draft);
    }
    want_text(p, "/etc/modules-load.d/" SETUP_NAME ".conf", "loads " MODULE, PREAMBLE MODULE "\n");
    want_text(p, "/etc/modprobe.d/" SETUP_NAME ".conf", "lets " MODULE " take SPI0",
              PREAMBLE "options " MODULE " of_id=" SETUP_COMPATIBLE "\n");
    want_text(p, "/etc/tmpfiles.d/" SETUP_NAME ".conf", "turns PCIe power saving off",
              p->board.has_rp1 ? PREAMBLE
                  "w /sys/module/pcie_aspm/parameters/policy - - - - performance\n"
                               : NULL);
}

/* ---- Groups. The tools that change them know only the local files, so those are read. ---- */

/* By its name, or else its number. It lasts until the next call. */
static const struct group *find_group(struct planning *p, const char *name, gid_t id)
{
    FILE *file = fopen(rooted(p, "/etc/group"), "re");
    const struct group *group = NULL;

    while (file && (group = fgetgrent(file)))
        if (name ? strcmp(group->gr_name, name) == 0 : group->gr_gid == id)
            break;
    if (file)
        fclose(file);
    return group;
}

static bool is_local_user(struct planning *p, const char *name)
{
    FILE *file = fopen(rooted(p, "/etc/passwd"), "re");
    const struct passwd *user = NULL;

    while (file && (user = fgetpwent(file)) && strcmp(user->pw_name, name) != 0)
        continue;
    if (file)
        fclose(file);
    return user;
}

bool group_lists(const struct group *group, const char *user)
{
    for (char *const *member = group->gr_mem; *member; member++)
        if (strcmp(*member, user) == 0)
            return true;
    return false;
}

const char *setup_usual_user(void)
{
    const struct passwd *me = geteuid() != 0 ? getpwuid(geteuid()) : NULL;
    const char *name = me ? me->pw_name : value_variable("SUDO_USER");

    return name && strcmp(name, "root") != 0 ? name : NULL;
}

static void want_member(struct planning *p, enum setup_action action, const char *group,
                        const char *user)
{
    struct setup_change *change = add(p, action, group);
    if (change)
        snprintf(change->user, sizeof change->user, "%s", user);
}

/* A system that already gives its GPIO lines to a group keeps that one. */
static void choose_group(struct planning *p)
{
    struct stat chip;
    bool shared =
        stat(rooted(p, "/dev/gpiochip0"), &chip) == 0 && chip.st_gid != 0 && chip.st_mode & S_IWGRP;
    const struct group *owner = shared ? find_group(p, NULL, chip.st_gid) : NULL;

    snprintf(p->group, sizeof p->group, "%s", owner ? owner->gr_name : "gpio");
}

static void write_rules(FILE *out, const char *group)
{
    static const char *const devices[] = {
        "SUBSYSTEM==\"uio\", ATTR{name}==\"" SETUP_NAME "\"",
        "SUBSYSTEM==\"gpio\", KERNEL==\"gpiochip*\"",
        "KERNEL==\"gpiomem|gpiomem0\"",
    };

    fputs(PREAMBLE, out);
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        fprintf(out, "%s, GROUP=\"%s\", MODE=\"0660\"\n", devices[i], group);
}

static void plan_access(struct planning *p, const char *user, const char *record)
{
    char line[3 * SETUP_NAME_MAX];
    struct draft draft;

    if (user && (strlen(user) >= SETUP_NAME_MAX || !is_local_user(p, user)))
        REFUSE(p, "there is no user \"%s\" in /etc/passwd", VALUE_SHOW(user));
    if (!start_draft(p, &draft))
        return;
    choose_group(p);
    const struct group *group = find_group(p, p->group, 0);
    bool makes = !group, joins = user && (makes || !group_lists(group, user));

    write_rules(draft.out, p->group);
    fputs(record, draft.out);
    snprintf(line, sizeof line, MADE_GROUP "%s\n", p->group);
    fputs(makes && !strstr(record, line) ? line : "", draft.out);
    snprintf(line, sizeof line, ADDED_MEMBER "%s to %s\n", joins ? user : "", p->group);
    fputs(joins && !strstr(record, line) ? line : "", draft.out);
    rooted(p, RULES);
    want_draft(p, "gives SPI0, the GPIO lines and gpiomem to a group", &draft);
    if (makes)
        add(p, SETUP_MAKE_GROUP, p->group);
    if (joins)
        want_member(p, SETUP_JOIN, p->group, user);
}

static size_t members_left(const struct setup_plan *plan, const struct group *group)
{
    size_t count = 0;
    while (group->gr_mem[count])
        count++;
    for (const struct setup_change *each = plan->changes; each < plan->changes + plan->count;
         each++)
        count -= each->action == SETUP_LEAVE && strcmp(each->name, group->gr_name) == 0;
    return count;
}

/* A group that others have joined since is theirs now, and stays. */
static void plan_leaving(struct planning *p, const char *record)
{
    char user[SETUP_NAME_MAX], name[SETUP_NAME_MAX];
    const struct group *group;

    for (const char *at = record; (at = strstr(at, ADDED_MEMBER)); at++)
        if (sscanf(at, ADDED_MEMBER "%63s to %63s", user, name) == 2 &&
            (group = find_group(p, name, 0)) && group_lists(group, user))
            want_member(p, SETUP_LEAVE, name, user);
    for (const char *at = record; (at = strstr(at, MADE_GROUP)); at++)
        if (sscanf(at, MADE_GROUP "%63s", name) == 1 && (group = find_group(p, name, 0)) &&
            members_left(p->plan, group) == 0)
            add(p, SETUP_DELETE_GROUP, name);
    want_text(p, RULES, "the udev rules", NULL);
}

/* config.txt changes last, or is put back first: so a run that is cut short still boots as before.
 */
int setup_plan(const char *user, bool undo, struct setup_plan *plan)
{
    const char *root = value_variable("PAPERS_SETUP_ROOT");
    struct planning p = {.plan = plan, .undo = undo};
    size_t size;

    *plan = (struct setup_plan){.root = root ? root : ""};
    if (*plan->root && *plan->root != '/')
        REFUSE(&p, "PAPERS_SETUP_ROOT must start with /");
    if (!undo) {
        identify_board(&p);
        check_module(&p);
        check_spi_is_free(&p);
    }
    find_boot(&p);
    char *rules = p.status ? NULL : load(&p, rooted(&p, RULES), &size);
    const char *record = rules ? strstr(rules, "# Setup ") : NULL;
    plan->has_begun = rules;
    if (p.status == 0 && undo) {
        plan_config(&p);
        plan_files(&p);
        plan_leaving(&p, record ? record : "");
    } else if (p.status == 0) {
        plan_access(&p, user, record ? record : "");
        plan_files(&p);
        plan_config(&p);
    }
    free(rules);
    if (p.status)
        setup_free(plan);
    return p.status;
}

void setup_free(struct setup_plan *plan)
{
    while (plan->count > 0)
        free(plan->changes[--plan->count].bytes);
}

void setup_describe(const struct setup_change *change, char *text, size_t size)
{
    const char *name = change->name;

    if (change->action == SETUP_WRITE)
        snprintf(text, size, "write %s: %s", name, change->purpose);
    else if (change->action == SETUP_REMOVE)
        snprintf(text, size, "remove %s", name);
    else if (change->action == SETUP_JOIN)
        snprintf(text, size, "add %s to the group %s", change->user, name);
    else if (change->action == SETUP_LEAVE)
        snprintf(text, size, "take %s out of the group %s", change->user, name);
    else
        snprintf(text, size, "%s the group %s",
                 change->action == SETUP_MAKE_GROUP ? "make" : "delete", name);
    text_make_printable(text);
}
