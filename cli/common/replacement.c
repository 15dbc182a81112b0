#include "replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MAX = 40 };

static bool same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* As realpath(), but the file, or the one that it links to, need not exist. */
static bool resolve(const char *name, char whole[PATH_MAX])
{
    char path[2 * PATH_MAX], folder[PATH_MAX], link[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", *name == '/' ? "" : "./", name);
    for (int links = 0; links < LINKS_MAX; links++) {
        char *base = strrchr(path, '/');
        *base++ = '\0';
        errno = ENOENT;
        if (!*name || !realpath(*path ? path : "/", folder))
            return false;
        errno = ENAMETOOLONG;
        if (snprintf(whole, PATH_MAX, "%s/%s", folder, base) >= PATH_MAX)
            return false;
        ssize_t length = readlink(whole, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        link[length] = '\0';
        snprintf(path, sizeof path, "%s/%s", *link == '/' ? "" : folder, link);
    }
    errno = ELOOP;
    return false;
}

/* The descriptor of the standard output that goes to this file, or -1. */
static int standard_output_to(const char *name)
{
    struct stat file, standard;
    for (int each = STDOUT_FILENO; each <= STDERR_FILENO && stat(name, &file) == 0; each++)
        if (fstat(each, &standard) == 0 && same_inode(&file, &standard))
            return each;
    return -1;
}

bool replacement_is_stream(const char *name)
{
    struct stat file;
    return stat(name, &file) == 0 && !S_ISDIR(file.st_mode) &&
           (!S_ISREG(file.st_mode) || file.st_nlink == 0 || standard_output_to(name) >= 0);
}

/* It lies beside the target, so that a rename can replace that in one step. */
static int open_temporary(struct replacement *replacement, const char *name)
{
    struct stat old;
    if (!resolve(name, replacement->target))
        return -1;
    bool exists = stat(replacement->target, &old) == 0;
    errno = EISDIR;
    if (exists && (S_ISDIR(old.st_mode) || access(replacement->target, W_OK) != 0))
        return -1;
    snprintf(replacement->temporary, sizeof replacement->temporary, "%.*s/.papers-XXXXXX",
             (int)(strrchr(replacement->target, '/') - replacement->target), replacement->target);
    int file = mkostemp(replacement->temporary, O_CLOEXEC);
    if (file < 0) {
        *replacement->temporary = '\0';
        return -1;
    }
    mode_t mask = umask(0);
    umask(mask);
    if (exists)
        (void)!fchown(file, old.st_uid, old.st_gid);
    fchmod(file, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return file;
}

bool replacement_open(struct replacement *replacement, const char *name)
{
    *replacement = (struct replacement){0};
    int standard = standard_output_to(name);
    int file = standard >= 0                 ? fcntl(standard, F_DUPFD_CLOEXEC, 0)
               : replacement_is_stream(name) ? open(name, O_WRONLY | O_TRUNC | O_CLOEXEC)
                                             : open_temporary(replacement, name);
    if (file >= 0 && !(replacement->file = fdopen(file, "w"))) {
        close(file);
        replacement_abandon(replacement);
    }
    return replacement->file;
}

bool replacement_check(const char *name)
{
    struct replacement trial;
    if (replacement_is_stream(name))
        return standard_output_to(name) >= 0 || access(name, W_OK) == 0;
    if (!replacement_open(&trial, name))
        return false;
    replacement_abandon(&trial);
    return true;
}

bool replacement_commit(struct replacement *replacement)
{
    FILE *file = replacement->file;
    bool is_stream = !*replacement->temporary;
    bool done = fflush(file) == 0 && !ferror(file) &&
                (is_stream || (fsync(fileno(file)) == 0 &&
                               rename(replacement->temporary, replacement->target) == 0));
    if (done)
        *replacement->temporary = '\0';
    replacement_abandon(replacement);
    return done;
}

void replacement_abandon(struct replacement *replacement)
{
    int error = errno;
    if (replacement->file)
        fclose(replacement->file);
    if (*replacement->temporary)
        unlink(replacement->temporary);
    *replacement = (struct replacement){0};
    errno = error;
}

bool names_same_file(const char *one, const char *other)
{
    struct stat a, b;
    char whole_one[PATH_MAX], whole_other[PATH_MAX];
    if (!one || !other)
        return false;
    if (stat(one, &a) == 0 && stat(other, &b) == 0)
        return S_ISREG(a.st_mode) && same_inode(&a, &b);
    return resolve(one, whole_one) && resolve(other, whole_other) &&
           strcmp(whole_one, whole_other) == 0;
}

bool file_opens_with(const char *name, const char *text)
{
    char start[4096];
    int file = replacement_is_stream(name) ? -1 : open(name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, start, sizeof start);
    close(file);
    return length > 0 && memmem(start, (size_t)length, text, strlen(text));
}
