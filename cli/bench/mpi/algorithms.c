#include "algorithms.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* A control variable whose values have names. */
struct choice {
    MPI_T_cvar_handle handle;
    int original, count;
    algorithm_name names[ALGORITHMS_MAX];
};

static struct choice algorithm_choice, device_choice, fallback_choice;
static bool started;

/*
 * MPICH names the values only in the description, in order, as "NAME - what it does". Some versions
 * run the lines together, so that a name is the end of a longer word.
 */
static void copy_name(algorithm_name name, const char *word, size_t length)
{
    static const char *const known[] = {"scatter_recursive_doubling_allgather",
                                        "pairwise_sendrecv_replace",
                                        "reduce_scatter_allgather",
                                        "scatter_ring_allgather",
                                        "reduce_scatter_gather",
                                        "recursive_multiplying",
                                        "recursive_doubling",
                                        "recursive_halving",
                                        "recexch_doubling",
                                        "recexch_halving",
                                        "k_reduce_scatter_allgather",
                                        "k_dissemination",
                                        "pipelined_tree",
                                        "noncommutative",
                                        "dissemination",
                                        "scattered",
                                        "binomial",
                                        "pairwise",
                                        "k_brucks",
                                        "recexch",
                                        "brucks",
                                        "silent",
                                        "error",
                                        "ring",
                                        "tree",
                                        "none",
                                        "smp",
                                        "nb"};
    size_t longest = 0;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        size_t size = strlen(known[i]);
        if (size <= length && size > longest && memcmp(word + length - size, known[i], size) == 0)
            longest = size;
    }
    size_t kept = longest ? longest : length;
    snprintf(name, ALGORITHM_NAME_MAX, "%.*s", (int)kept, word + length - kept);
}

static void read_names(struct choice *choice, const char *text)
{
    for (const char *dash = text; choice->count < ALGORITHMS_MAX && (dash = strstr(dash, " - "));
         dash += 3) {
        const char *end = dash, *word;
        while (end > text && end[-1] == ' ')
            end--;
        for (word = end; word > text && strchr("abcdefghijklmnopqrstuvwxyz0123456789_", word[-1]);)
            word--;
        copy_name(choice->names[choice->count++], word, (size_t)(end - word));
    }
}

static void choice_close(struct choice *choice)
{
    if (choice->count)
        MPI_T_cvar_handle_free(&choice->handle);
    choice->count = 0;
}

static void choice_open(struct choice *choice, const char *variable)
{
    char text[4096] = "";
    int index, length = sizeof text, no_name = 0, verbosity, binding, scope, count;
    MPI_Datatype type;
    MPI_T_enum values;
    choice_close(choice);
    if (!started || MPI_T_cvar_get_index(variable, &index) ||
        MPI_T_cvar_get_info(index, NULL, &no_name, &verbosity, &type, &values, text, &length,
                            &binding, &scope) ||
        type != MPI_INT || MPI_T_cvar_handle_alloc(index, NULL, &choice->handle, &count))
        return;
    MPI_T_cvar_read(choice->handle, &choice->original);
    read_names(choice, text);
}

/* NULL restores it. */
static void choose(const struct choice *choice, const char *name)
{
    int value = choice->original;
    for (int i = 0; name && i < choice->count; i++)
        if (strcmp(choice->names[i], name) == 0)
            value = i;
    if (choice->count)
        MPI_T_cvar_write(choice->handle, &value);
}

void algorithms_start(void)
{
#ifdef MPICH
    int provided;
    started = MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_SUCCESS;
#endif
    choice_open(&device_choice, "MPIR_CVAR_DEVICE_COLLECTIVES");
    choice_open(&fallback_choice, "MPIR_CVAR_COLLECTIVE_FALLBACK");
}

void algorithms_stop(void)
{
    choice_close(&algorithm_choice);
    choice_close(&device_choice);
    choice_close(&fallback_choice);
    if (started)
        MPI_T_finalize();
}

int algorithms_list(const char *collective, algorithm_name names[ALGORITHMS_MAX])
{
    char variable[96];
    snprintf(variable, sizeof variable, "MPIR_CVAR_%s_INTRA_ALGORITHM", collective);
    choice_open(&algorithm_choice, variable);
    memcpy(names, algorithm_choice.names, sizeof algorithm_choice.names);
    return algorithm_choice.count;
}

void algorithms_force(int algorithm, bool strictly)
{
    const char *name = algorithm ? algorithm_choice.names[algorithm] : NULL;
    choose(&algorithm_choice, name);
    /* The device's own collectives would go round the choice. */
    choose(&device_choice, name ? "none" : NULL);
    /* "smp" repeats the collective within each host, where it must give way to another. */
    choose(&fallback_choice, !name                                  ? NULL
                             : strictly && strcmp(name, "smp") != 0 ? "error"
                                                                    : "silent");
}
