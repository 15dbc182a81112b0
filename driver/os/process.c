#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As ps shows it; 0 if the thread has ended. */
static int thread_letter(DIR *threads, const char *thread)
{
    char text[128];

    snprintf(text, sizeof text, "%.20s/stat", thread);
    int fd = openat(dirfd(threads), text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *end_of_name = strrchr(text, ')');
    return end_of_name && end_of_name[1] ? (unsigned char)end_of_name[2] : 0;
}

/* A first thread that has ended before the others is a zombie too. Each thread is one link. */
static bool has_one_thread(DIR *threads)
{
    struct stat folder;

    return fstat(dirfd(threads), &folder) == 0 && folder.st_nlink == 3;
}

enum process_state process_state(pid_t process)
{
    char path[32];

    if (process > 0 && kill(process, 0) != 0 && errno == ESRCH)
        return PROCESS_GONE;
    snprintf(path, sizeof path, "/proc/%d/task", (int)process);
    DIR *threads = opendir(path);
    if (!threads)
        return PROCESS_RUNNING;

    enum process_state state = PROCESS_ASLEEP;
    for (const struct dirent *each; state != PROCESS_RUNNING && (each = readdir(threads));) {
        int letter = each->d_name[0] == '.' ? 0 : thread_letter(threads, each->d_name);
        if (letter == 'R')
            state = PROCESS_RUNNING;
        else if (letter == 'T' || letter == 't')
            state = PROCESS_STOPPED;
        else if (letter == 'Z' && has_one_thread(threads))
            state = PROCESS_GONE;
    }
    closedir(threads);
    return state;
}

bool process_find_line(pid_t process, const char *file, const char *text, char line[PATH_MAX])
{
    snprintf(line, PATH_MAX, "/proc/%d/%s", process, file);
    FILE *lines = fopen(line, "re");
    bool found = false;
    while (lines && !found && fgets(line, PATH_MAX, lines))
        found = strstr(line, text);
    if (lines)
        fclose(lines);
    line[strcspn(line, "\n")] = '\0';
    return found;
}

pid_t process_parent(pid_t process)
{
    char line[PATH_MAX];
    if (!process_find_line(process, "status", "PPid:\t", line))
        return 0;
    return (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
}
