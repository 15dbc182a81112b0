/* papers flash: replaces a box's firmware. */
#include "bootloader.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: papers flash [--box BOX] [--drive FOLDER] [--timeout TIME] [--force] [FILE.uf2]\n"
    "Updates a box's firmware over USB, with no button to press. It sends the box to its\n"
    "bootloader, writes the image through picotool or the RPI-RP2 drive, and waits for the box to\n"
    "come back. Plug a new Pico in with BOOTSEL held, and it is flashed in the same way.\n"
    "The default image is the one that came with this program.\n\n"
    "  --box BOX          usb:SERIAL or hid:SERIAL (default: $PAPERS_BOX, else the one on USB);\n"
    "                     emu only tries the image, in the emulator\n"
    "  --drive FOLDER     where the drive will be mounted; picotool is then not used\n"
    "  --timeout TIME     how long to wait for the bootloader, and for the box (default: 60s)\n"
    "  --force            go on despite a running job, or an image that is not of PAPERS\n\n"
    "Examples:\n"
    "  papers flash\n"
    "  papers flash --box usb:E66038B713849D31 build/firmware/papers.uf2\n";

#define LONGEST_TIMEOUT 3600.0
#define LOOK_INTERVAL (200 * MILLISECOND)

struct flashing {
    struct scope scope;
    struct image image;
    const char *drive;
    int64_t patience;
    bool force;

    char box[INSPECT_NAME_MAX]; /* the one that was sent to its bootloader, or "" */
    int result;                 /* of the latest visit */
};

static void do_nothing(const struct target *target, void *context)
{
    (void)target, (void)context;
}

static int enter_bootloader(const struct target *target, bool force)
{
    struct firmware firmware;
    if (!force && target_read_firmware(target, &firmware) == 0 && firmware.has_job)
        return fault_set(PAPERS_EBUSY, "a job is running on %s: end it, or give --force",
                         target_name(target));
    int status = target_enter_bootloader(target);
    if (status == 0)
        printf("Sent %s to its bootloader\n", target_name(target));
    return status;
}

static void send_to_bootloader(const struct target *target, void *context)
{
    struct flashing *flashing = context;
    snprintf(flashing->box, sizeof flashing->box, "%s", target_name(target));
    flashing->result = enter_bootloader(target, flashing->force);
}

/* Leaves just one Pico in its bootloader, so that no other can be flashed by mistake. */
static int choose_pico(struct flashing *flashing)
{
    const struct scope *scope = &flashing->scope;
    if (bootloader_count(flashing->drive) > 0) {
        if (*scope->arguments && targets_visit(scope, do_nothing, NULL) > 0)
            return fault_set(PAPERS_ECONFIG, "another Pico is in its bootloader: unplug it first");
        puts("Found a Pico in its bootloader");
        return 0;
    }
    int boxes = targets_visit(scope, do_nothing, NULL);
    if (boxes > 1)
        return fault_set(PAPERS_ECONFIG,
                         "%d boxes are plugged in: choose one with --box, by the "
                         "name that `papers list` gives it",
                         boxes);
    if (boxes == 1 && targets_visit(scope, send_to_bootloader, flashing) == 1)
        return flashing->result;
    return fault_set(PAPERS_ECONFIG,
                     "no box%s%s is on USB; plug a new Pico in with its BOOTSEL button held",
                     *scope->arguments ? " with the serial number " : "", scope->arguments);
}

static void greet(const struct target *target, void *context)
{
    struct flashing *flashing = context;
    struct firmware firmware;
    if (*flashing->box && strcmp(flashing->box, target_name(target)) != 0)
        return;
    flashing->result = target_read_firmware(target, &firmware);
    if (flashing->result == 0) {
        printf("%s runs firmware %s\n", target_name(target), firmware.release);
    } else if (firmware.other_protocol) {
        printf("%s runs the new image, but %s\n", target_name(target),
               papers_strerror(flashing->result));
        flashing->result = 0;
    }
}

/* udev sets a new device's permissions a moment after it appears, so every failure is retried. */
static int await_box(struct flashing *flashing, int others)
{
    for (int64_t began = clock_now(); clock_now() - began < flashing->patience;) {
        clock_sleep(LOOK_INTERVAL);
        flashing->result = fault_set(PAPERS_EBOX, "it is not on the bus; replug it");
        if (targets_visit(&flashing->scope, do_nothing, NULL) > others)
            targets_visit(&flashing->scope, greet, flashing);
        if (flashing->result == 0)
            return 0;
    }
    return fault_set(PAPERS_EBOX, "the image was written, but the box does not answer: %s",
                     papers_strerror(flashing->result));
}

static int flash_hardware(struct flashing *flashing)
{
    int status = choose_pico(flashing);
    if (status)
        return status;
    /* A Pico that was found in its bootloader is known only by being one more. */
    int others = *flashing->box ? 0 : targets_visit(&flashing->scope, do_nothing, NULL);
    status = bootloader_write(&flashing->image, flashing->drive, flashing->patience);
    return status || !flashing->image.is_papers ? status : await_box(flashing, others);
}

static void rehearse_on(const struct target *target, void *context)
{
    struct flashing *flashing = context;
    struct firmware firmware;
    greet(target, flashing);
    if (flashing->result == 0)
        flashing->result = enter_bootloader(target, false);
    for (int looks = 0; flashing->result == 0 && target_read_firmware(target, &firmware) == 0;
         looks++)
        if (looks == 1000)
            flashing->result = fault_set(PAPERS_EBOX, "the image ignores that request");
}

/* The emulator has no boot ROM. It can show that an image starts, and can be replaced in turn. */
static int rehearse(struct flashing *flashing)
{
    if (strcmp(flashing->scope.arguments, "hid") != 0)
        flashing->scope.arguments = "usb";
    setenv("PAPERS_EMU_FIRMWARE", flashing->image.path, 1);
    int found = targets_visit(&flashing->scope, rehearse_on, flashing);
    if (found > 0 && flashing->result == 0)
        puts("The image starts in the emulator, and can be replaced with no button");
    return found < 0 ? found : flashing->result;
}

static void choose_scope(struct flashing *flashing, const char *box)
{
    struct scope *scope = &flashing->scope;
    *scope = parse_scope(box, NULL, EMULATOR_OWN);
    if (scope->kind == KIND_USB || scope->kind == KIND_HID || scope->kind == KIND_EMU)
        return;
    if (box)
        usage_error("firmware goes over USB, so --box must be usb, hid or emu, not \"%s\"",
                    VALUE_SHOW(box));
    *scope = (struct scope){.kind = scope_usual_usb_kind(), .arguments = ""};
}

static int flash(int argc, char **argv)
{
    static const struct option known[] = {{"box", required_argument, NULL, 'b'},
                                          {"drive", required_argument, NULL, 'd'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"force", no_argument, NULL, 'f'},
                                          {0}};
    struct flashing flashing = {0};
    const char *box = NULL;
    double seconds = 60;
    const char *file = NULL;
    while (optind < argc) {
        int option = next_option(argc, argv, "", known);
        if (option == -1 && (file || optind == argc))
            refuse_operands(argc, argv);
        else if (option == -1)
            file = argv[optind++];
        else if (option == 'b')
            box = optarg;
        else if (option == 'd')
            flashing.drive = optarg;
        else if (option == 't')
            seconds = parse_seconds("--timeout", optarg);
        else
            flashing.force = true;
    }
    if (seconds > LONGEST_TIMEOUT)
        usage_error("--timeout must be at most %.0f seconds", LONGEST_TIMEOUT);
    flashing.patience = (int64_t)(seconds * (double)SECOND);
    choose_scope(&flashing, box);

    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = image_load(&flashing.image, file);
    if (status == 0 && !flashing.image.is_papers && !flashing.force)
        status = fault_set(PAPERS_EINVAL,
                           "%s is not firmware for a PAPERS box; give --force to "
                           "write it anyway",
                           flashing.image.path);
    if (status == 0)
        status = flashing.scope.kind == KIND_EMU ? rehearse(&flashing) : flash_hardware(&flashing);
    free(flashing.image.bytes);
    return status ? complain("%s", papers_strerror(status)) : EXIT_SUCCESS;
}

const struct command flash_command = {"flash", "update a box's firmware", help, flash};
