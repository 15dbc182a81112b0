#include "segment.h"

#include "driver/os/clock.h"
#include "driver/os/interrupt.h"
#include "driver/os/unshared.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_LOCK_TIMEOUT (30 * SECOND)

enum { SEGMENT_LOCK_BYTE = 0, FIRST_RANK_BYTE = 1, OPEN_FLAGS = O_RDWR | O_CLOEXEC | O_NOFOLLOW };

static bool open_file(struct segment_file *file, int flags)
{
    file->descriptor = UNSHARED(file->path[0] ? open(file->path, flags, S_IRUSR | S_IWUSR)
                                              : memfd_create("papers", MFD_CLOEXEC));
    return file->descriptor >= 0;
}

void segment_close(struct segment_file *file, struct segment *segment)
{
    if (file->descriptor < 0)
        return;
    if (segment)
        munmap(segment, file->mapped_bytes);
    /* Closing alone would leave the locks to a child that is between vfork and exec. */
    fcntl(file->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
    unshared_close(file->descriptor);
    file->descriptor = -1;
}

static bool set_lock(const struct segment_file *file, short type, int byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(file->descriptor, F_OFD_SETLK, &lock) == 0;
}

/* In doubt it says yes: nobody is declared dead on an error. */
static bool is_locked(const struct segment_file *file, int byte, int bytes)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = bytes};
    return fcntl(file->descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool segment_try_lock(const struct segment_file *file)
{
    return set_lock(file, F_WRLCK, SEGMENT_LOCK_BYTE);
}

/* It polls, because a holder that is stopped in a debugger must not block us for ever. */
int segment_lock(const struct segment_file *file)
{
    int64_t began = clock_now();
    while (!segment_try_lock(file)) {
        if (errno != EAGAIN && errno != EACCES)
            return fault_errno("cannot lock %s", file->path);
        if (interrupt_check_open() < 0)
            return fault_latest()->code;
        int64_t waited = clock_now() - began;
        if (waited > SEGMENT_LOCK_TIMEOUT)
            return fault_set(PAPERS_EBUSY, "a stopped process keeps %s locked", file->path);
        clock_sleep(clock_min(20 * MICROSECOND + waited / 4, 10 * MILLISECOND));
    }
    return 0;
}

void segment_unlock(const struct segment_file *file)
{
    set_lock(file, F_UNLCK, SEGMENT_LOCK_BYTE);
}

bool segment_claim_rank(const struct segment_file *file, int rank)
{
    return set_lock(file, F_WRLCK, FIRST_RANK_BYTE + rank);
}

bool segment_rank_is_held(const struct segment_file *file, int rank)
{
    return is_locked(file, FIRST_RANK_BYTE + rank, 1);
}

bool segment_is_occupied(const struct segment_file *file)
{
    return is_locked(file, FIRST_RANK_BYTE, SHM_MAX_NODES);
}

static bool is_linked(const struct segment_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_nlink > 0;
}

void segment_unlink(const struct segment_file *file)
{
    /* Once this file has lost the name, the name may be the next job's. */
    if (file->path[0] && is_linked(file))
        unlink(file->path);
}

void segment_leave(struct segment_file *file, struct segment *segment)
{
    if (!segment_is_occupied(file))
        segment_unlink(file);
    segment_close(file, segment);
}

size_t segment_prefix(char *name, size_t capacity)
{
    return (size_t)snprintf(name, capacity, "papers-%u-", (unsigned)geteuid());
}

static void write_path(struct segment_file *file, const char *job, const char *suffix)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    _Static_assert(sizeof file->path > 48 + 3 * JOB_NAME_MAX, "an escaped name must fit");
    size_t used = (size_t)snprintf(file->path, sizeof file->path, SEGMENT_FOLDER "/");
    used += segment_prefix(file->path + used, sizeof file->path - used);
    for (; *job; job++)
        used += (size_t)snprintf(file->path + used, sizeof file->path - used,
                                 strchr(plain, *job) ? "%c" : "%%%02X", (unsigned char)*job);
    snprintf(file->path + used, sizeof file->path - used, "%s", suffix);
}

static bool is_private(const struct segment_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

int segment_open(struct segment_file *file, const char *job, const char *suffix)
{
    file->path[0] = '\0';
    if (!job)
        return open_file(file, 0) ? 0 : fault_errno("cannot make the job's memory");
    write_path(file, job, suffix);
    for (;;) {
        if (!open_file(file, OPEN_FLAGS | O_CREAT))
            return fault_errno("cannot open %s", file->path);
        int status = is_private(file) ? segment_lock(file)
                                      : fault_set(PAPERS_ESYS,
                                                  "%s is not private to this user: remove it, or "
                                                  "choose another PAPERS_JOB",
                                                  file->path);
        if (status == 0 && is_linked(file))
            return 0;
        segment_close(file, NULL);
        if (status)
            return status;
    }
}

bool segment_reserve(const struct segment_file *file, size_t offset, size_t bytes)
{
    while ((errno = posix_fallocate(file->descriptor, (off_t)offset, (off_t)bytes)) == EINTR)
        continue;
    return errno == 0;
}

int segment_create(struct segment_file *file, int size)
{
    size_t needed = segment_reserved_bytes(size);
    if (ftruncate(file->descriptor, (off_t)segment_bytes(size)) == 0 &&
        segment_reserve(file, 0, needed))
        return 0;
    return fault_errno("cannot get %zu KiB for %d nodes in " SEGMENT_FOLDER "%s", needed / 1024,
                       size, errno == ENOSPC ? ", which is full" : "");
}

int segment_map(struct segment_file *file, struct segment **segment)
{
    *segment = NULL;
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return fault_errno("cannot read %s", file->path);
    file->mapped_bytes = (size_t)status.st_size;
    if (file->mapped_bytes == 0)
        return 0;
    void *memory =
        mmap(NULL, file->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    if (memory == MAP_FAILED)
        return fault_errno("cannot map %s", file->path);
    /* A mapping keeps the file's locks, just as a descriptor does. */
    madvise(memory, file->mapped_bytes, MADV_DONTFORK);
    *segment = memory;
    return 0;
}

void segment_sweep(void)
{
    char prefix[32];
    size_t prefix_length = segment_prefix(prefix, sizeof prefix);
    DIR *folder = opendir(SEGMENT_FOLDER);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct segment_file file;
        if (strncmp(entry->d_name, prefix, prefix_length) != 0 ||
            snprintf(file.path, sizeof file.path, SEGMENT_FOLDER "/%s", entry->d_name) >=
                (int)sizeof file.path ||
            !open_file(&file, OPEN_FLAGS | O_NONBLOCK))
            continue;
        if (is_private(&file) && segment_try_lock(&file) && !segment_is_occupied(&file))
            segment_unlink(&file);
        segment_close(&file, NULL);
    }
    closedir(folder);
}
