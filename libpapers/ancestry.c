#include "ancestry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ancestry_find_line(pid_t process, const char *file, const char *text, char line[PATH_MAX])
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

pid_t ancestry_parent(pid_t process)
{
    char line[PATH_MAX];
    if (!ancestry_find_line(process, "status", "PPid:\t", line))
        return 0;
    return (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
}
