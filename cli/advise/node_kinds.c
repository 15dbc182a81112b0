#include "node_kinds.h"

#include "cli/command.h"

#include <string.h>

int node_kinds_load(struct node_kinds *kinds)
{
    char path[PATH_MAX], line[256];
    FILE *file = installed_find("papers/costs/kinds", NULL, path) ? fopen(path, "re") : NULL;
    if (!file)
        return complain_once(
            "the cost files in lib/papers/costs are missing: install PAPERS again");
    *strrchr(path, '/') = '\0';
    kinds->count = 0;
    while (kinds->count < NODE_KINDS_MAX && fgets(line, sizeof line, file)) {
        struct node_kind kind;
        if (*line == '#' || sscanf(line, "%31s %*s %*s %*s %63[^\r\n]", kind.name, kind.title) != 2)
            continue;
        snprintf(kind.file, sizeof kind.file, "%s/%s.csv", path, kind.name);
        kinds->list[kinds->count++] = kind;
    }
    fclose(file);
    return kinds->count ? 0 : complain_once("%s/kinds lists no kind of node", path);
}

const struct node_kind *node_kind_find(const struct node_kinds *kinds, const char *name)
{
    const char *names[NODE_KINDS_MAX + 1] = {0};
    for (int i = 0; i < kinds->count; i++)
        names[i] = kinds->list[i].name;
    char problem[VALUE_PROBLEM_MAX];
    int found = -1;
    if (value_choice("--costs, where it names no file,", name, names, &found, problem) &&
        found >= 0)
        return &kinds->list[found];
    complain_once("%s", problem);
    return NULL;
}
