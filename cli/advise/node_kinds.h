/* The kinds of node whose cost files come with PAPERS. */
#ifndef CLI_ADVISE_NODE_KINDS_H
#define CLI_ADVISE_NODE_KINDS_H

#include <limits.h>

enum { NODE_KINDS_MAX = 16 };

struct node_kind {
    char name[32], title[64], file[PATH_MAX + 40];
};

struct node_kinds {
    struct node_kind list[NODE_KINDS_MAX];
    int count;
};

/* Both complain on failure. The first gives an exit status, and the second NULL. */
int node_kinds_load(struct node_kinds *kinds);
const struct node_kind *node_kind_find(const struct node_kinds *kinds, const char *name);

#endif
