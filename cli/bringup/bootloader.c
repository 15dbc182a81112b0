#include "bootloader.h"

#include "libpapers/inspect/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define DRIVE_DEVICE "/dev/disk/by-label/RPI-RP2"
#define LOOK_INTERVAL (200 * MILLISECOND)
#define HINT_AFTER (5 * SECOND)

enum { NOT_RUN = -1, PICOTOOL_NO_DEVICE = 249 };

/* A drive that was mounted by hand stays so after its Pico has restarted, and can still be read. */
static bool has_gone(const char *folder)
{
    struct stat info;
    char device[48];
    if (stat(folder, &info) != 0)
        return true;
    snprintf(device, sizeof device, "/sys/dev/block/%u:%u", major(info.st_dev), minor(info.st_dev));
    return major(info.st_dev) != 0 && access(device, F_OK) != 0;
}

static bool is_boot_drive(const char *folder)
{
    char path[PATH_MAX + 16];
    char line[128];
    bool found = false;
    snprintf(path, sizeof path, "%s/INFO_UF2.TXT", folder);
    FILE *info = fopen(path, "re");
    while (info && !found && fgets(line, sizeof line, info)) {
        line[strcspn(line, "\r\n")] = '\0';
        found = strcmp(line, "Board-ID: RPI-RP2") == 0;
    }
    if (info)
        fclose(info);
    return found && !has_gone(folder);
}

/* Counts the drives, and gives the last. Other kinds of mount are left alone: some can hang. */
static int find_drives(char folder[PATH_MAX])
{
    int count = 0;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool is_fat = strcmp(mount->mnt_type, "vfat") == 0 || strcmp(mount->mnt_type, "msdos") == 0;
        if (is_fat && is_boot_drive(mount->mnt_dir)) {
            snprintf(folder, PATH_MAX, "%s", mount->mnt_dir);
            count++;
        }
    }
    if (mounts)
        endmntent(mounts);
    return count;
}

int bootloader_count(const char *drive)
{
    char folder[PATH_MAX];
    int on_bus = inspect_boot_roms(NULL);
    int mounted = drive ? is_boot_drive(drive) : find_drives(folder);
    return on_bus > mounted ? on_bus : mounted;
}

static int copy_to_drive(const struct image *image, const char *folder)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/papers.uf2", folder);
    printf("Copying the image to %s\n", folder);
    FILE *file = fopen(path, "we");
    if (!file)
        return fault_errno("cannot write %s", path);
    bool written = fwrite(image->bytes, 1, image->length, file) == image->length && !fflush(file);
    int status = written ? 0 : fault_errno("cannot write %s", path);
    /* The Pico restarts on the last block, so these two may fail on a drive that has gone. */
    fsync(fileno(file));
    fclose(file);
    return status;
}

/* Gives the program's exit status, with the end of what it printed. */
static int run_quietly(const char *const *words, char *output, size_t size)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;
    int printed = memfd_create("output", MFD_CLOEXEC);
    if (printed < 0)
        return NOT_RUN;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, printed, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, printed, STDERR_FILENO);
    bool ran = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&actions);

    off_t excess = lseek(printed, 0, SEEK_END) - (off_t)size + 1;
    ssize_t length = pread(printed, output, size - 1, excess > 0 ? excess : 0);
    while (length > 0 && output[length - 1] == '\n')
        length--;
    output[length > 0 ? length : 0] = '\0';
    close(printed);
    return !ran ? NOT_RUN : WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

/* The helpers that are still worth trying. */
struct attempt {
    bool picotool, udisks;
    char picotool_said[512];
};

/* Left to itself, picotool would take any chip of the family that is in its bootloader. */
static bool load_by_picotool(const struct image *image, struct attempt *attempt)
{
    struct usb_address pico;
    char bus[16], address[16];
    if (inspect_boot_roms(&pico) == 0)
        return false;
    snprintf(bus, sizeof bus, "%d", pico.bus);
    snprintf(address, sizeof address, "%d", pico.device);
    const char *const words[] = {"picotool", "load",  "-v", "-x",        image->path, "-t",
                                 "uf2",      "--bus", bus,  "--address", address,     NULL};
    int status = run_quietly(words, attempt->picotool_said, sizeof attempt->picotool_said);
    attempt->picotool = status == PICOTOOL_NO_DEVICE;
    if (status == 0)
        puts("picotool has written and verified the image");
    return status == 0;
}

static void mount_by_udisks(struct attempt *attempt)
{
    const char *const words[] = {"udisksctl", "mount",      "--no-user-interaction",
                                 "-b",        DRIVE_DEVICE, NULL};
    char output[128];
    attempt->udisks = run_quietly(words, output, sizeof output) != NOT_RUN;
}

/* Gives PAPERS_PENDING if there is no way yet. */
static int try_to_write(const struct image *image, const char *drive, struct attempt *attempt)
{
    char folder[PATH_MAX];
    if (bootloader_count(drive) > 1)
        return fault_set(PAPERS_ECONFIG, "several Picos are in their bootloaders: unplug the rest");
    if (drive)
        return is_boot_drive(drive) ? copy_to_drive(image, drive) : PAPERS_PENDING;
    if (attempt->picotool && load_by_picotool(image, attempt))
        return 0;
    if (find_drives(folder) == 1)
        return copy_to_drive(image, folder);
    if (attempt->udisks && access(DRIVE_DEVICE, F_OK) == 0)
        mount_by_udisks(attempt);
    return PAPERS_PENDING;
}

int bootloader_write(const struct image *image, const char *drive, int64_t patience)
{
    struct attempt attempt = {.picotool = true, .udisks = true};
    bool hinted = false;
    for (int64_t began = clock_now();; clock_sleep(LOOK_INTERVAL)) {
        int status = try_to_write(image, drive, &attempt);
        if (status != PAPERS_PENDING)
            return status;
        int64_t waited = clock_now() - began;
        if (waited >= patience)
            break;
        if (waited > HINT_AFTER && !hinted)
            printf("Waiting for the drive. To mount it: sudo mount -o uid=%u " DRIVE_DEVICE " %s\n",
                   (unsigned)getuid(), drive ? drive : "/mnt");
        hinted = waited > HINT_AFTER;
    }
    if (*attempt.picotool_said)
        fprintf(stderr, "picotool said: %s\n", attempt.picotool_said);
    return fault_set(PAPERS_ETIMEDOUT,
                     "the drive RPI-RP2 did not appear%s%s. Mount it, or install picotool, and run "
                     "this again; or replug the box to go back to its old firmware",
                     drive ? " at " : "", drive ? drive : "");
}
