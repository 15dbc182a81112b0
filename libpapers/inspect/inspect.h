/*
 * What the `papers` command needs beyond papers.h: a look at boxes and jobs from outside, without
 * joining one. It is not part of libpapers.so. A call that fails gives a PAPERS_E code, whose cause
 * papers_strerror() has.
 */
#ifndef LIBPAPERS_INSPECT_INSPECT_H
#define LIBPAPERS_INSPECT_INSPECT_H

#include "papers.h"

/* The command shares the library's plumbing. */
#include "driver/fault.h"
#include "driver/os/clock.h"
#include "driver/os/cores.h"
#include "driver/os/installed.h"
#include "driver/os/process.h"
#include "driver/os/value.h"
#include "libpapers/trace/json.h"
#include "libpapers/trace/utf8.h"
#include "output_line.h"

/* `papers fire` follows the clock of a job that is still forming. */
#include "libpapers/opening.h"

/* It also reads and writes these formats. */
#include "libpapers/trace/journal.h"
#include "libpapers/trace/trace.h"
#include "shim/profile.h"
#include "shim/survey_format.h"

#include <stdbool.h>
#include <stdio.h>

enum { INSPECT_NAME_MAX = 128 };

/* ---- Starting a job. NULL stands for the default box or name. ---- */

/* Whether there is such a box, as far as its name shows. */
int inspect_check_box(const char *box);

/* Fails if every node of such a job on this host would refuse its settings. */
int inspect_check_job(const char *box, const char *name, int nodes);

/* Fails if a box on a cable is not within this host's reach. It touches no line and no device. */
int inspect_find_box(const char *box);

/* False if nothing gives a rank or a size, which makes a job of one node. */
bool inspect_job_is_given(const papers_options_t *options);

/* Whether an MPI launcher started this process, with no `papers run` in between. */
bool inspect_started_by_mpiexec(void);

/* Whether this process would be rank 0, or alone. */
bool inspect_is_first_node(void);

/* The rank that this process would have, or -1 if only joining can tell. */
int inspect_given_rank(const papers_options_t *options);

/* The name of the job that this process would join. */
int inspect_job_name(const char *given, char name[INSPECT_NAME_MAX]);

struct mpi_launcher {
    const char *name, *title; /* as in mpiexec.NAME, and for people */
    const char *package;      /* Debian's, with its headers */
    const char *crowding;     /* NULL, or the option that lets it start more ranks than cores */
};

/* The mpiexec that starts a job on `box`, which is mpi or mpi:NAME; for another box, that of mpi.
 */
int inspect_mpi_launcher(const char *box, struct mpi_launcher *launcher);

/*
 * A launcher's list of the ranks that have ended, for nodes that still wait for them to join. The
 * first gives a descriptor, and names it in the environment. The second sets errno if it fails.
 */
int exit_list_create(const char *job);
bool exit_list_add(int list, const char *job, int rank);

/* The file that $PAPERS_TRACE asks for, or NULL. */
const char *inspect_trace_path(void);

/* Writes out the trace of a job that was stopped. Sets errno if it fails. */
bool inspect_recover_trace(const char *path);

/* ---- Which boxes to look at ---- */

enum kind { KIND_ANY, KIND_SHM, KIND_MPI, KIND_SPI, KIND_GPIO, KIND_USB, KIND_HID, KIND_EMU };

/* Whether `emu` means the emulators that jobs are running, or a new one with one box. */
enum emulator_choice { EMULATOR_OF_JOB, EMULATOR_OWN, EMULATOR_EITHER };

struct scope {
    enum kind kind;
    const char *arguments; /* what follows the colon */
    const char *job;       /* NULL for all */
    enum emulator_choice emulator;
};

/* NULL takes the value of PAPERS_BOX or PAPERS_JOB, and else means all. */
int scope_choose(const char *box, const char *job, enum emulator_choice emulator,
                 struct scope *scope);

static inline bool scope_has(const struct scope *scope, enum kind kind)
{
    return scope->kind == kind || scope->kind == KIND_ANY;
}

/* Whether it names a kind of box that runs the firmware. */
static inline bool scope_has_firmware(const struct scope *scope)
{
    return scope->kind > KIND_MPI;
}

/* KIND_USB, unless this build has only hidapi. */
enum kind scope_usual_usb_kind(void);

/* ---- What they show: papers list and papers monitor ---- */

enum led { LED_DARK, LED_GREEN, LED_RED, LED_ORANGE, LED_PURPLE, LED_BLUE };
enum { PANEL_COUNTERS = 4, PANEL_ROWS = 256 };

/* A port of a box, or a node of a virtual job. */
struct row {
    char label[16];
    char name[24]; /* its node, if it has just one, or else as the label */
    char holds[48];
    char state[160];
    enum led led;
    bool is_awaited, is_uplink;
    uint32_t calls; /* as the box counts them; it may wrap, or start again */
    uint64_t counters[PANEL_COUNTERS];
};

/* One box, or one job on shm or mpi, at one moment. Its text is safe for a terminal. */
struct panel {
    char name[INSPECT_NAME_MAX];
    uint32_t instance; /* tells panels of one name apart */
    char facts[160];
    char totals[160];
    char trouble[sizeof(struct fault){0}.message]; /* why there are no rows */
    const char *const *counter_names;              /* ends with NULL */
    bool takes_every_core;                         /* so that to look at it is to stop a node */
    int row_count;
    struct row rows[PANEL_ROWS];
};

typedef void panel_visitor(const struct panel *panel, void *context);

/* Visits the panel of everything in the scope, and gives how many there were. */
int panels_visit(const struct scope *scope, panel_visitor *visit, void *context);

/* Says what an empty scope lacks. */
void print_nothing_found(FILE *stream, const struct scope *scope);

/* The widest `holds` of the rows. */
int panel_holds_width(const struct panel *panel);

/* ---- What is wrong with them: papers doctor ---- */

/* A cure follows each fault, and any note that has one. */
enum finding { VERSIONS, HEADING, SOUND, NOTE, FAULT, CURE };
typedef void finding_visitor(enum finding finding, const char *text);

/*
 * Tests the settings, and each box in the scope with `rounds` round trips. Gives the number of
 * faults. `box` is the name that the scope came from.
 */
int inspect_examine(const char *box, const struct scope *scope, int rounds, finding_visitor *visit);

/* ---- Their firmware: papers flash ---- */

/* One way to one box. It lasts as long as the visit. */
struct target;
typedef void target_visitor(const struct target *target, void *context);

/* Gives how many there were. SPI and GPIO lines that were not named count only during a job. */
int targets_visit(const struct scope *scope, target_visitor *visit, void *context);

const char *target_name(const struct target *target);

struct firmware {
    char release[16];
    int protocol;
    bool has_job;
    bool other_protocol; /* which makes the call fail */
};

int target_read_firmware(const struct target *target, struct firmware *firmware);
int target_enter_bootloader(const struct target *target);

struct usb_address {
    int bus, device;
};

/* How many RP2040s are on the USB bus as a boot ROM. `one`, unless NULL, gets one of them. */
int inspect_boot_roms(struct usb_address *one);

/* Whether these contents of flash are a box's firmware. */
bool inspect_is_firmware(const void *bytes, size_t length);

/* ---- What a Raspberry Pi needs once: papers setup ---- */

enum { SETUP_NAME_MAX = 64, SETUP_CHANGES_MAX = 64 };

enum setup_action {
    SETUP_WRITE,
    SETUP_REMOVE,
    SETUP_MAKE_GROUP,
    SETUP_DELETE_GROUP,
    SETUP_JOIN,
    SETUP_LEAVE
};

struct setup_change {
    enum setup_action action;
    char name[PATH_MAX]; /* of the file or the group */
    char user[SETUP_NAME_MAX];
    const char *purpose;
    char *bytes;
    size_t size;
};

struct setup_plan {
    const char *root; /* $PAPERS_SETUP_ROOT, or "" */
    bool is_pi;       /* which holds after a failure too */
    bool has_rp1, has_begun;
    int count;
    struct setup_change changes[SETUP_CHANGES_MAX]; /* in the order in which to make them */
};

/* Whoever ran this, or ran sudo; NULL for root. */
const char *setup_usual_user(void);

/* Lists what is yet to be done, or undone. `user` joins the group, unless it is NULL. */
int setup_plan(const char *user, bool undo, struct setup_plan *plan);
void setup_describe(const struct setup_change *change, char *text, size_t size);
void setup_free(struct setup_plan *plan);

/* ---- An emulator's console: papers emu ---- */

struct papers_emu_console;

/* Reaches the job's emulator. With `nodes` above 0 it starts one if need be, and lets it run. */
int console_open(const char *job, int nodes, struct papers_emu_console **console);
int console_command(struct papers_emu_console *console, const char *command, char *answer,
                    size_t capacity);
void console_close(struct papers_emu_console *console);

#endif
