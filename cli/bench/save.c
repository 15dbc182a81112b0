#include "save.h"

#include "cli/command.h"
#include "cli/common/replacement.h"
#include "libpapers/inspect/inspect.h"

#include <stdlib.h>
#include <string.h>

void saves_add(struct saves *saves, const char *name)
{
    static const char *const endings[] = {
        [REPORT_CSV] = ".csv", [REPORT_JSON] = ".json", [REPORT_SVG] = ".svg"};
    const char *ending = strrchr(name, '.');
    if (saves->count == SAVES_MAX)
        usage_error("--save can be given %d times at most", SAVES_MAX);
    for (enum report_format format = REPORT_CSV; ending && format <= REPORT_SVG; format++) {
        if (strcasecmp(ending, endings[format]) == 0) {
            saves->names[saves->count] = name;
            saves->formats[saves->count++] = format;
            return;
        }
    }
    usage_error("--save needs a name that ends in .csv, .json or .svg, not \"%s\"", name);
}

bool holds_results(const char *name)
{
    return file_opens_with(name, figure_names[MEDIAN]) ||
           file_opens_with(name, "\"" RESULTS_FORMAT "\"");
}

int saves_check(const struct saves *saves, const char *profile, const char *input)
{
    const char *outputs[SAVES_MAX + 1];
    int count = saves->count;
    memcpy(outputs, saves->names, sizeof saves->names);
    if (profile)
        outputs[count++] = profile;
    for (int i = 0; i < count; i++) {
        const char *name = outputs[i];
        if (names_same_file(name, input && strcmp(input, "-") == 0 ? "/dev/stdin" : input) ||
            names_same_file(name, value_variable("PAPERS_MPI_PROFILE")))
            return complain("writing %s would overwrite the input: choose another name", name);
        if (names_same_file(name, inspect_trace_path()))
            return complain("%s is also the trace (PAPERS_TRACE): choose another name", name);
        for (int j = 0; j < i; j++)
            if (names_same_file(name, outputs[j]))
                return complain("%s and %s are the same file: choose another name", outputs[j],
                                name);
        if (!replacement_check(name))
            return complain("cannot write %s: %m", name);
    }
    if (profile && holds_results(profile))
        return complain("%s holds results, which a profile would overwrite: --from reads them",
                        profile);
    return 0;
}

int saves_write(const struct saves *saves, const struct results *set)
{
    int status = 0;
    for (int i = 0; i < saves->count; i++) {
        struct replacement output;
        if (replacement_open(&output, saves->names[i]))
            save_to_stream(output.file, saves->formats[i], set, false);
        if (!output.file || !replacement_commit(&output))
            status = complain("cannot write %s: %m", saves->names[i]);
    }
    return status;
}

void save_to_stream(FILE *out, enum report_format format, const struct results *set,
                    bool with_phases)
{
    if (format == REPORT_CSV)
        report_csv(out, set);
    else if (format == REPORT_JSON)
        report_json(out, set);
    else if (format == REPORT_SVG)
        report_svg(out, set);
    else
        report_table(out, set, with_phases);
}
