/* An ordinary MPI program that knows nothing of the box. It runs the cases named as arguments. */
#ifndef TESTS_SHIM_CASES_SHIM_CASES_H
#define TESTS_SHIM_CASES_SHIM_CASES_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { RANKS_MAX = 8 };

extern int world_rank, world_size;

#define REQUIRE(fact) require(fact, #fact, __FILE__, __LINE__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* Calls the large-count form if `large` is true and MPI has one. */
#if MPI_VERSION >= 4
#define EITHER_FORM(large, name, ...) ((large) ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))
#else
#define EITHER_FORM(large, name, ...) ((void)(large), name(__VA_ARGS__))
#endif

/* Stands where the standard says that an argument is ignored. Reading through it would crash. */
extern void *const unreadable;

void require(bool fact, const char *text, const char *file, int line);
int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
void nap(double seconds);
void require_sum_of_ranks(MPI_Comm comm);

/* Of the world. The shim first hears of it at its first collective call. */
MPI_Comm unannounced_duplicate(void);

/* Runs `body` on the world, a duplicate, a reversed copy and two halves; QUICK=1 skips some. */
void on_each_communicator(void (*body)(MPI_Comm comm));
bool quick(void);

enum kind { BCAST, SCATTER, REDUCE, GATHER, SCAN, EXSCAN, ALLREDUCE, KINDS };

/* Makes a call on `count` numbers a rank, which depend on `serial`, and checks what comes back. */
void checked_call(enum kind kind, int count, int root, int serial, MPI_Comm comm);

#define EACH_CASE(X)                                                                               \
    X(basic)                                                                                       \
    X(movement)                                                                                    \
    X(reductions)                                                                                  \
    X(same_bits)                                                                                   \
    X(forms)                                                                                       \
    X(long_blocks)                                                                                 \
    X(ragged_edges)                                                                                \
    X(threads_one_handle)                                                                          \
    X(outstanding)                                                                                 \
    X(persistent_order)                                                                            \
    X(persistent_fallbacks)                                                                        \
    X(request_progress)                                                                            \
    X(forms_ahead)                                                                                 \
    X(requests_past_room)                                                                          \
    X(request_errors)                                                                              \
    X(requests_of_late_ranks)                                                                      \
    X(streams)                                                                                     \
    X(threaded_requests)                                                                           \
    X(counted_calls)                                                                               \
    X(ibarrier)                                                                                    \
    X(ibarrier_progress)                                                                           \
    X(send_progress)                                                                               \
    X(rma_progress)                                                                                \
    X(progress_without_waiting)                                                                    \
    X(release)                                                                                     \
    X(reused_handles)                                                                              \
    X(many_communicators)                                                                          \
    X(threads)                                                                                     \
    X(finalize_callback)                                                                           \
    X(delete_callback)                                                                             \
    X(fallbacks)                                                                                   \
    X(bad_arguments)                                                                               \
    X(spawn)                                                                                       \
    X(early_exit)                                                                                  \
    X(straddled_bcast)                                                                             \
    X(straddled_allreduce)                                                                         \
    X(late_before_fallback)                                                                        \
    X(ahead)                                                                                       \
    X(ahead_scans)                                                                                 \
    X(ahead_computing)                                                                             \
    X(ahead_to_the_end)                                                                            \
    X(ahead_too_far)                                                                               \
    X(ahead_of_late_root)                                                                          \
    X(ahead_of_late_sender)                                                                        \
    X(sender_gone)                                                                                 \
    X(root_never_comes)                                                                            \
    X(crossed_order)                                                                               \
    X(random_calls)                                                                                \
    X(empty_calls)                                                                                 \
    X(refused_on_one_rank)                                                                         \
    X(stray_part)                                                                                  \
    X(lengths_differ)                                                                              \
    X(calls_differ)                                                                                \
    X(roomy_root)                                                                                  \
    X(rounding)                                                                                    \
    X(float_flags)                                                                                 \
    X(device_memory)                                                                               \
    X(window_counter)                                                                              \
    X(window_operators)                                                                            \
    X(window_datatypes)                                                                            \
    X(window_copies)                                                                               \
    X(window_locks)                                                                                \
    X(window_pscw)                                                                                 \
    X(window_errors)                                                                               \
    X(window_refusals)                                                                             \
    X(window_unchanged)

#define DECLARE_CASE(name) void case_##name(void);
EACH_CASE(DECLARE_CASE)

#endif
