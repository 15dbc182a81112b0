/* The check of `papers barrier --tag`. */
#ifndef CLI_TAGS_H
#define CLI_TAGS_H

#include "papers.h"

enum { TAG_MAX = 255 };

/*
 * Collective. Gives 0 if every node has this tag, or a PAPERS_E code. If the tags differ it says
 * whose is which, and gives TAGS_DIFFER.
 */
enum { TAGS_DIFFER = 1 };
int tags_compare(papers_t *job, const char *tag);

#endif
