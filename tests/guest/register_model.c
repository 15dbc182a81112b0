/*
 * A Raspberry Pi's GPIO registers, for LD_PRELOAD in the guest. A mapping of /dev/gpiomem* becomes
 * one that faults, and each load or store of the unchanged program is then played on the chip
 * $MODEL_CHIP. The numbers here are written out again on purpose, and anything else is fatal: a
 * register that the driver has no business with, another line's bit, or edges too close together.
 *
 * $MODEL is bcm2835, bcm2711 or rp1, and $MODEL_NS the time of an access. CLOCK_MONOTONIC_RAW shows
 * the time on the bus, which runs $MODEL_SLOW times slower until the first edge, as on an idle Pi.
 */
#include "rig_wires.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { GAP_NS = 45, LONG_AGO_NS = 1000000, TICK_NS = 52, INTERRUPT_EVERY = 700, DATA = 1 << 17 };

static struct {
    uint8_t *window;
    size_t size;
    bool is_rp1;
    int wires;
    struct rig_wires chip;
    unsigned access_ns;
    unsigned since_data_ns; /* on the bus, since DATA last moved */
    unsigned least_gap_ns, slowness, accesses;
    uint64_t bus_ns;
} model;

static void fail(const char *what, size_t offset)
{
    dprintf(STDERR_FILENO, "register model: %s (%#zx)\n", what, offset);
    _exit(70);
}

static void ask(unsigned long request)
{
    if (ioctl(model.wires, request, &model.chip) != 0)
        fail("/dev/rig-wires fails", 0);
}

static void drive(uint32_t high, uint32_t low)
{
    if (!(high | low))
        return;
    ask(RIG_WIRES_STATE);
    uint32_t changed = (high & ~model.chip.latch) | (low & model.chip.latch);
    if ((high | low) & ~model.chip.outputs)
        fail("a store names a line that is not an output", high | low);
    if (!changed)
        return;
    if (model.since_data_ns < GAP_NS)
        fail("an edge comes too soon after one of DATA, in ns", model.since_data_ns);
    if (model.since_data_ns < model.least_gap_ns)
        model.least_gap_ns = model.since_data_ns;
    model.slowness = 1;
    if (changed & DATA)
        model.since_data_ns = 0;
    model.chip.latch ^= changed;
    ask(RIG_WIRES_WRITE);
}

static void store(size_t offset, uint32_t value)
{
    if (offset == (model.is_rp1 ? 0x12000 : 0x1c))
        drive(value, 0);
    else if (offset == (model.is_rp1 ? 0x13000 : 0x28))
        drive(0, value);
    else
        fail("a store to another register", offset);
}

static uint32_t load(size_t offset)
{
    uint32_t functions = 0;

    if (offset == (model.is_rp1 ? 0x10008 : 0x34)) {
        if (model.since_data_ns < GAP_NS)
            fail("a read comes too soon after an edge of DATA, in ns", model.since_data_ns);
        ask(RIG_WIRES_READ);
        return model.chip.levels;
    }
    ask(RIG_WIRES_STATE);
    if (model.is_rp1 && offset == 0x10004)
        return model.chip.outputs;
    if (model.is_rp1 || offset > 0x08)
        fail("a load from another register", offset);
    for (unsigned i = 0; i < 10; i++)
        functions |= (model.chip.outputs >> (offset / 4 * 10 + i) & 1) << 3 * i;
    return functions;
}

/* The bytes of an x86 operand in memory, from its ModRM byte on. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6;
    bool has_index = (*modrm & 7) == 4;
    bool has_no_base = mode == 0 && (modrm[has_index] & 7) == 5;

    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

/* A volatile word is moved by one of three instructions. */
static void on_fault(int signal_number, siginfo_t *info, void *context)
{
    static const int numbered[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};
    enum { STORE = 0x89, LOAD = 0x8b, STORE_CONSTANT = 0xc7 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    size_t offset = (size_t)((uint8_t *)info->si_addr - model.window);
    const uint8_t *code;
    uint32_t constant;

    (void)signal_number;
    memcpy(&code, &registers[REG_RIP], sizeof code);
    unsigned prefix = (*code & 0xf0) == 0x40 ? *code++ : 0;
    unsigned opcode = *code++;
    greg_t *named = &registers[numbered[(prefix & 4) << 1 | (*code >> 3 & 7)]];
    code += operand_length(code);
    if (offset >= model.size || offset % 4 || prefix & 8)
        fail("not an aligned word of the window", offset);
    model.since_data_ns += model.since_data_ns < LONG_AGO_NS ? model.access_ns : 0;
    model.bus_ns += model.access_ns * model.slowness;
    model.bus_ns += ++model.accesses % INTERRUPT_EVERY ? 0 : LONG_AGO_NS;
    if (opcode == LOAD) {
        *named = load(offset);
    } else if (opcode == STORE) {
        store(offset, (uint32_t)*named);
    } else if (opcode == STORE_CONSTANT) {
        memcpy(&constant, code, sizeof constant);
        code += sizeof constant;
        store(offset, constant);
    } else {
        fail("an instruction that is not modelled", opcode);
    }
    registers[REG_RIP] = (greg_t)code;
}

static bool is_window(int fd, const char *name)
{
    char link[32], path[32] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd >= 0 && readlink(link, path, sizeof path - 1) > 0 && strcmp(path, name) == 0;
}

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);

    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static void start(void)
{
    sigset_t faults;

    model.access_ns = setting("MODEL_NS", 8);
    model.slowness = setting("MODEL_SLOW", 1);
    model.since_data_ns = model.least_gap_ns = LONG_AGO_NS;
    model.chip.chip = setting("MODEL_CHIP", 0);
    model.wires = open("/dev/rig-wires", O_RDWR | O_CLOEXEC);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
}

__attribute__((destructor)) static void report(void)
{
    if (model.window)
        dprintf(STDERR_FILENO, "least gap: %u ns\n", model.least_gap_ns);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    uint64_t ns = model.bus_ns / TICK_NS * TICK_NS;

    if (clock != CLOCK_MONOTONIC_RAW)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    typedef void *mmap_fn(void *, size_t, int, int, int, off_t);
    mmap_fn *real = (mmap_fn *)dlsym(RTLD_NEXT, "mmap64");
    const char *kind = getenv("MODEL");
    bool is_rp1 = kind && strcmp(kind, "rp1") == 0;

    if (!kind || !is_window(fd, is_rp1 ? "/dev/gpiomem0" : "/dev/gpiomem"))
        return real(address, size, protection, flags, fd, offset);
    /* As the kernel's driver does, it ignores the offset and refuses a part of the window. */
    model.size = is_rp1 ? 0x30000 : 0x1000;
    model.is_rp1 = is_rp1;
    if (size < model.size) {
        errno = EINVAL;
        return MAP_FAILED;
    }
    start();
    model.window = real(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return model.window;
}
