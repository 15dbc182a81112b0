/* What one rank alone knows: how it rounds, and whether its buffer is on a GPU. */
#include "shim_cases.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

/* Rank 0 brings `first`, the last rank `last`, and gets their sum from each kind of call. */
static void require_sums(double first, double last, double wanted)
{
    int root = world_size - 1;
    double own[RANKS_MAX], sums[4] = {0};
    for (int i = 0; i < world_size; i++)
        own[i] = world_rank == 0 ? first : world_rank == root ? last : 0;
    MPI_Reduce(own, &sums[0], 1, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
    MPI_Scan(own, &sums[1], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce_scatter_block(own, &sums[2], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    sums[3] = own[0];
    MPI_Allreduce(MPI_IN_PLACE, &sums[3], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    uint64_t bits[4], wanted_bits;
    memcpy(bits, sums, sizeof bits);
    memcpy(&wanted_bits, &wanted, sizeof wanted);
    for (int i = 0; world_rank == root && i < LENGTH(sums); i++)
        REQUIRE(bits[i] == wanted_bits);
}

void case_rounding(void)
{
    fesetround(FE_UPWARD);
    require_sums(2, 0x1p-70, 0x1.0000000000001p1);
    fesetround(world_rank == world_size - 1 ? FE_TOWARDZERO : FE_TONEAREST);
    require_sums(2, -0x1p-70, 0x1.fffffffffffffp0);
    fesetround(FE_TONEAREST);
    require_sums(2, -0x1p-70, 2);
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000 };
    unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | FLUSH_TO_ZERO);
    require_sums(0x1.8p-1022, -0x1p-1022, 0);
    __builtin_ia32_ldmxcsr(mode);
#endif
    require_sums(0x1.8p-1022, -0x1p-1022, 0x1p-1023);
}

/* Without statistics, whose seconds are inexact. */
void case_float_flags(void)
{
    nap(0.02 * world_rank);
    feclearexcept(FE_ALL_EXCEPT);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(!fetestexcept(FE_ALL_EXCEPT));
}

static int *page;

/* The page opens only to MPI. To anyone else the fault comes again, and kills. */
static void open_to_mpi(int number)
{
    void *frames[64];
    Dl_info caller;
    for (int i = backtrace(frames, LENGTH(frames)) - 1; i >= 0; i--) {
        if (dladdr(frames[i], &caller) && strstr(caller.dli_fname, "/libmpi")) {
            mprotect(page, PAGE, PROT_READ | PROT_WRITE);
            return;
        }
    }
    signal(number, SIG_DFL);
}

static void call_with(int *data, int which)
{
    int *out = data + RANKS_MAX, last = world_size - 1;
    for (int i = 0; i < world_size; i++)
        data[i] = 1 + world_rank;
    mprotect(page, PAGE, PROT_NONE);
    if (which == 0)
        MPI_Allreduce(data, out, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    else if (which == 1)
        MPI_Allgather(data, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_WORLD);
    else if (which == 2)
        MPI_Alltoall(data, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_WORLD);
    else
        MPI_Bcast(out = data, 1, MPI_INT, last, MPI_COMM_WORLD);
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    REQUIRE(out[which == 1 || which == 2 ? last : 0] == world_size);
}

/* Needs mock/gpu.c on rank 0. Its buffers are on the device, and then on the host. */
void case_device_memory(void)
{
    int host[2 * RANKS_MAX];
    void *frame, **device = dlsym(RTLD_DEFAULT, "mock_device_page");
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(device || world_rank > 0);
    if (device)
        *device = page;
    backtrace(&frame, 1); /* its first call loads a library */
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_to_mpi}, NULL);
    for (int which = 0; which < 4; which++) {
        call_with(device ? page : host, which);
        call_with(host, which);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}
