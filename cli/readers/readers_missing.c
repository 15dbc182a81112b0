#include "cli/command.h"
#include "readers.h"

static int refuse(const char *name)
{
    return complain("to read %s, install libcsv-dev and libjansson-dev, and run make again", name);
}

int results_load(struct results *set, const char *name)
{
    (void)set;
    return refuse(name);
}

int trace_load(struct trace *trace, const char *name)
{
    (void)trace;
    return refuse(name);
}
