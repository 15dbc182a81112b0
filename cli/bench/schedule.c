#include "schedule.h"

#include "papers.h"
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES_MAX = 1 << 26, SECONDS_MAX = 3600 };

static const char *const path_names[] = {"box", "mpi", "algorithms", "shim", NULL};
enum { PATHS = sizeof path_names / sizeof *path_names - 1 };

static const char *const mpi_names[] = {"mpich", "openmpi", NULL};

static int parse_item(int option, const char *text)
{
    if (option == 's')
        return (int)parse_bytes("--bytes", text, 0, BYTES_MAX);
    if (option == 'n' || option == 'g')
        return (int)parse_integer(option == 'n' ? "-n" : "--groups", text, 1, PAPERS_MAX_NODES);
    if (option == 'p')
        return parse_choice("--paths", text, path_names);
    const char *op_names[OPS + 1] = {0};
    for (int op = 0; op < OPS; op++)
        op_names[op] = workloads[op].name;
    /* They are too many for a message to list. */
    int op = 0;
    if (value_choice("--ops", text, op_names, &op, (char[VALUE_PROBLEM_MAX]){0}))
        return op;
    const char *closest = strcasecmp(text, "broadcast") == 0   ? "bcast"
                          : strcasecmp(text, "allreduce") == 0 ? "reduce"
                          : strcasecmp(text, "allgather") == 0 ? "gather"
                                                               : value_closest(text, op_names);
    usage_error("there is no operation called \"%s\"; %s%s%s", VALUE_SHOW(text),
                closest ? "did you mean " : "'papers help bench' lists them",
                closest ? closest : "", closest ? "?" : "");
}

/* An item that comes twice counts once. */
static void parse_list(struct list *list, int option, const char *text)
{
    const char *whole = text;
    for (size_t length = 0;; text += length + 1) {
        char item[64];
        text += strspn(text, " ");
        length = strcspn(text, ",");
        snprintf(item, sizeof item, "%.*s", (int)length, text);
        if (option == 's' && text != whole && length == 3 && item[0] == '0')
            usage_error("commas part the sizes of --bytes, so write \"%s\" with none for thousands",
                        VALUE_SHOW(whole));
        int value = parse_item(option, item), place = 0;
        while (place < list->count && list->items[place] != value)
            place++;
        if (place == LIST_MAX)
            usage_error("a list takes at most %d items", LIST_MAX);
        list->items[place] = value;
        list->count += place == list->count;
        if (!text[length] || !value_trim(text + length + 1))
            return;
    }
}

bool plan_take(struct plan *plan, int option, const char *value)
{
    struct list paths = {0};
    switch (option) {
    case 'n':
    case 'g':
        parse_list(option == 'n' ? &plan->nodes : &plan->groups, option, value);
        return true;
    case 'O':
    case 's':
        parse_list(option == 'O' ? &plan->ops : &plan->sizes, option, value);
        return true;
    case 'p':
        parse_list(&paths, option, value);
        for (int i = 0; i < paths.count; i++)
            plan->paths |= 1 << paths.items[i];
        return true;
    case 't':
        plan->seconds = parse_seconds("--seconds", value);
        if (plan->seconds > SECONDS_MAX)
            usage_error("--seconds is at most %d, not %s", SECONDS_MAX, VALUE_SHOW(value));
        return true;
    case 'm':
        plan->mpi = mpi_names[parse_choice("--mpi", value, mpi_names)];
        return true;
    case 'b':
        plan->box = parse_box(value);
        return true;
    case 'j':
        plan->job = value;
        setenv("PAPERS_JOB", value, 1);
        return true;
    case 'T':
        export_timeout(value);
        return true;
    case 'a':
        plan->parent_file = value;
        return true;
    default:
        return false;
    }
}

const char *plan_box(const struct plan *plan)
{
    return value_box(plan->box);
}

bool plan_is_emulated(const struct plan *plan)
{
    return value_box_is(plan->box, "emu");
}

static void note_item(struct results *set, const char *key, const char *item)
{
    const char *before = results_fact(set, "settings", key);
    results_note(set, "settings", key, "%s%s%s", before, *before ? "," : "", item);
}

static void note_numbers(struct results *set, const char *key, const struct list *list)
{
    for (int i = 0; i < list->count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", list->items[i]);
        note_item(set, key, number);
    }
}

void plan_note(const struct plan *plan, struct results *set)
{
    note_numbers(set, "nodes", &plan->nodes);
    note_numbers(set, "groups", &plan->groups);
    for (int i = 0; i < plan->ops.count; i++)
        note_item(set, "ops", workloads[plan->ops.items[i]].name);
    note_numbers(set, "bytes", &plan->sizes);
    for (int i = 0; i < PATHS; i++)
        if (plan->paths >> i & 1)
            note_item(set, "paths", path_names[i]);
    results_note(set, "settings", "seconds", "%g", plan->seconds);
}
