#include "objection.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE 5.0

void object(struct objection *objection, int exit_status, const char *format, ...)
{
    if (objection->exit_status)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(objection->cause, sizeof objection->cause, format, arguments);
    va_end(arguments);
    objection->exit_status = exit_status;
}

static int report(const struct objection *objection, const char *whose)
{
    if (objection->exit_status == EXIT_USAGE)
        usage_error("%s%.*s", whose, (int)sizeof objection->cause, objection->cause);
    complain_once("%s%.*s", whose, (int)sizeof objection->cause, objection->cause);
    return objection->exit_status;
}

int objections_report(const void *greetings, size_t bytes, int count)
{
    const struct objection *first = NULL;
    char whose[32] = "";
    int sharing = 0;
    for (int rank = 0; rank < count; rank++) {
        const struct objection *each =
            (const void *)((const char *)greetings + (size_t)rank * bytes);
        if (!first && each->exit_status) {
            first = each;
            snprintf(whose, sizeof whose, "rank %d: ", rank);
        }
        sharing += first && memcmp(first, each, sizeof *each) == 0;
    }
    return first ? report(first, sharing == count ? "" : whose) : 0;
}

int objection_tell(papers_options_t options, const struct objection *greeting, size_t bytes)
{
    papers_t *job = NULL;
    options.timeout = PATIENCE;
    if (options.size == 1 || !inspect_job_is_given(&options) || papers_open_with(&job, &options))
        return report(greeting, "");
    int size = papers_size(job);
    void *greetings = calloc((size_t)size, bytes);
    bool told = greetings && papers_gather(job, greeting, greetings, bytes, PAPERS_BYTE) == 0;
    papers_close(job);
    int exit_status = told ? objections_report(greetings, bytes, size) : report(greeting, "");
    free(greetings);
    return exit_status;
}
