/*
 * libpapers-mpi.so, the loader: what programs preload or link. It needs no MPI library, so it can
 * never bring a second one. It loads the shim at once if the program links MPI, and else when the
 * program starts MPI.
 */
#include "driver/os/value.h"
#include "load_shim.h"
#include "mpi_search.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_reported, saw_session;

/* As they were when the loader came. */
static bool strict_at_exit, stats_at_exit;

/* A misspelt value counts as on, as it does in the shim. */
static bool is_on(const char *name)
{
    bool on = false;
    char problem[VALUE_PROBLEM_MAX];
    return !value_flag(name, value_variable(name), &on, problem) || on;
}

/* Without a shim, MPI cannot be asked. */
static bool is_first_rank(void)
{
    static const char *const names[] = {"PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *rank = value_variable(names[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

/* Each rank that fails says why, since the launcher may end the others before they can. */
static void step_aside(const char *why, bool strict)
{
    if (!has_reported && (strict || is_first_rank()))
        fprintf(stderr, "papers-mpi: %s: %s\n", strict ? "error" : "using plain MPI", why);
    has_reported = true;
    if (strict) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

static void *starter(const char *name, const void *caller)
{
    load_shim();
    void *function = next_function(name, caller);
    if (!function)
        fprintf(stderr, "papers-mpi: error: no library in this program has %s\n", name);
    else if (load_problem())
        step_aside(load_problem(), is_on("PAPERS_MPI_STRICT"));
    return function;
}

static int init(const char *name, const void *caller, int *argc, char ***argv)
{
    int (*function)(int *, char ***) = starter(name, caller);
    return function ? function(argc, argv) : -1;
}

static int init_thread(const char *name, const void *caller, int *argc, char ***argv, int required,
                       int *provided)
{
    int (*function)(int *, char ***, int, int *) = starter(name, caller);
    return function ? function(argc, argv, required, provided) : -1;
}

/* A handle is an int or a pointer, and travels in one word either way. */
static int session_init(const char *name, const void *caller, uintptr_t info, uintptr_t handler,
                        void *session)
{
    int (*function)(uintptr_t, uintptr_t, void *) = starter(name, caller);
    saw_session = function;
    return function ? function(info, handler, session) : -1;
}

int MPI_Init(int *argc, char ***argv)
{
    return init(__func__, __builtin_return_address(0), argc, argv);
}

int PMPI_Init(int *argc, char ***argv)
{
    return init(__func__, __builtin_return_address(0), argc, argv);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return init_thread(__func__, __builtin_return_address(0), argc, argv, required, provided);
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return init_thread(__func__, __builtin_return_address(0), argc, argv, required, provided);
}

int MPI_Session_init(uintptr_t info, uintptr_t handler, void *session)
{
    return session_init(__func__, __builtin_return_address(0), info, handler, session);
}

int PMPI_Session_init(uintptr_t info, uintptr_t handler, void *session)
{
    return session_init(__func__, __builtin_return_address(0), info, handler, session);
}

/* Fortran's attributes do not pass through the C function, and its library may come late. */
typedef void get_attr(void *win, void *key, void *value, void *found, void *error);

static get_attr *fortran_get_attr(const char *name)
{
    void *function = shim_function(name);
    return function ? function : next_function(name, NULL);
}

void mpi_win_get_attr_(void *win, void *key, void *value, void *found, void *error)
{
    fortran_get_attr(__func__)(win, key, value, found, error);
}

void mpi_win_get_attr_f08_(void *win, void *key, void *value, void *found, void *error)
{
    fortran_get_attr(__func__)(win, key, value, found, error);
}

__attribute__((constructor)) static void arrive(void)
{
    strict_at_exit = is_on("PAPERS_MPI_STRICT");
    stats_at_exit = is_on("PAPERS_MPI_STATS");
    load_shim();
}

/* A script or a helper that inherits the loader, and never starts MPI, has nothing to answer for.
 */
__attribute__((destructor)) static void check_start_was_seen(void)
{
    if (shim_saw_init() || has_reported || !(strict_at_exit || stats_at_exit))
        return;
    if (saw_session)
        step_aside("the program used MPI sessions, and never MPI_Init", strict_at_exit);
    else if (program_contains_mpi())
        step_aside(STATIC_MPI, strict_at_exit);
    else if (mpi_was_started())
        step_aside(load_problem() ? load_problem() : "the program started MPI past the shim",
                   strict_at_exit);
}
