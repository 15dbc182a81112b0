/*
 * A Raspberry Pi's GPIO registers, for LD_PRELOAD in the guest. A mapping of /dev/gpiomem* becomes
 * one that faults, and each load or store of the unchanged program is then played on the chip
 * $MODEL_CHIP. The numbers here are written out again on purpose, and anything else is fatal: a
 * register that the driver has no business with, another line's bit, or edges too close together.
 *
 * $MODEL is bcm2835, bcm2711 or rp1, and $MODEL_NS the time of an access. Until the first edge the
 * clock shows the time on the bus, for the program to measure. It shows loads as slow, since a
 * program counts its polls by that, and each is a round trip here.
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

enum { PERIOD_NS = 32, READ_PERIOD_NS = 48, SET_UP_NS = 10, GAP_NS = 30 };
enum { SCLK = 1 << 11, CS = 1 << 8 };
enum { INTERRUPT_NS = 1000000, INTERRUPT_AT = 100, SHOWN_LOAD_NS = 10000, TICK_NS = 52 };

static struct {
    uint8_t *window;
    size_t size;
    bool is_rp1;
    int wires;
    struct rig_wires chip;
    unsigned access_ns;
    unsigned accesses;
    bool has_driven;
    uint32_t levels;
    uint64_t bus_ns, rose_ns, cs_moved_ns, least_period_ns;
    uint64_t shown_ns;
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

static void require_since(uint64_t then_ns, unsigned least_ns, const char *otherwise)
{
    if (model.bus_ns - then_ns < least_ns)
        fail(otherwise, model.bus_ns - then_ns);
}

/* It goes by this process's own stores: a slow one may have the broker's heartbeat cut in. */
static void check_timing(uint32_t levels)
{
    uint32_t changed = levels ^ model.levels;

    if (changed & CS) {
        if (!(levels & CS) && !(levels & model.levels & SCLK))
            fail("CS falls while SCLK is low", levels);
        if (!(levels & CS))
            require_since(model.cs_moved_ns, GAP_NS, "CS falls too soon, in ns");
        model.cs_moved_ns = model.bus_ns;
    }
    if (changed & SCLK && !(levels & CS))
        require_since(model.cs_moved_ns, SET_UP_NS, "SCLK follows CS too soon, in ns");
    if (changed & levels & SCLK && !(levels & CS)) {
        require_since(model.rose_ns, PERIOD_NS, "the period is too short, in ns");
        if (model.bus_ns - model.rose_ns < model.least_period_ns)
            model.least_period_ns = model.bus_ns - model.rose_ns;
        model.rose_ns = model.bus_ns;
    }
    model.levels = levels;
}

static void drive(uint32_t high, uint32_t low)
{
    if (!(high | low))
        return;
    model.has_driven = true;
    check_timing((model.levels | high) & ~low);
    ask(RIG_WIRES_STATE);
    if ((high | low) & ~model.chip.outputs)
        fail("a store names a line that is not an output", high | low);
    uint32_t changed = (high & ~model.chip.latch) | (low & model.chip.latch);
    model.chip.latch ^= changed;
    if (changed)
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
        if (!(model.levels & CS))
            require_since(model.rose_ns, READ_PERIOD_NS, "MISO is read too soon, in ns");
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
    model.bus_ns += model.access_ns;
    model.shown_ns += opcode == LOAD ? SHOWN_LOAD_NS : model.access_ns;
    model.shown_ns += ++model.accesses == INTERRUPT_AT ? INTERRUPT_NS : 0;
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
    struct timespec now;
    sigset_t faults;

    model.access_ns = setting("MODEL_NS", 25);
    model.levels = SCLK | CS;
    model.bus_ns = model.least_period_ns = INTERRUPT_NS;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    model.shown_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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
        dprintf(STDERR_FILENO, "least period: %u ns\n", (unsigned)model.least_period_ns);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    uint64_t ns = model.shown_ns / TICK_NS * TICK_NS;

    if (clock == CLOCK_REALTIME || !model.window || model.has_driven)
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
