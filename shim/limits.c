/* How long a collective may be and still go to the box. */
#include "box_race.h"
#include "devices.h"

#include <stdio.h>
#include <string.h>

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.local " #name "\n" #name ": .incbin \"" file "\"\n"            \
            ".byte 0\n.popsection");                                                               \
    extern HIDDEN const char name[] /* NOLINT(bugprone-macro-parentheses) */

#ifdef OPEN_MPI
#define FOR_THIS_MPI(name) "shim/defaults/" name "-openmpi.profile"
#else
#define FOR_THIS_MPI(name) "shim/defaults/" name "-mpich.profile"
#endif
EMBED(shm_defaults, FOR_THIS_MPI("shm"));
EMBED(crowded_defaults, FOR_THIS_MPI("shm-crowded"));
EMBED(shm_estimates, "shim/defaults/shm-estimates.profile");

bool limits_default(struct settings *settings, bool crowded, char problem[PROFILE_PROBLEM_MAX])
{
    const char *text = crowded ? crowded_defaults : shm_defaults;
    return profile_parse(&settings->defaults, text, strlen(text), problem) &&
           profile_parse(&settings->estimates, shm_estimates, strlen(shm_estimates), problem);
}

void limits_set_all(struct settings *settings, uint32_t bytes)
{
    struct profile *profile = &settings->profile;
    for (int call = 0; call < PROFILE_CALLS; call++)
        profile->rules[call] =
            (struct rule){(uint16_t)call, ANY_RANKS, call == CALL_BARRIER ? LIMIT_MAX : bytes};
    profile->count = PROFILE_CALLS;
}

static const struct rule *find_default(call_kind call, int ranks)
{
    const struct rule *rule = profile_find(&shim.settings.defaults, call, ranks);
    if (rule)
        return rule;
    const struct rule *largest = NULL;
    while ((rule = profile_find(&shim.settings.defaults, call, largest ? largest->ranks + 1 : 1)))
        largest = rule;
    return largest && largest->bytes == 0 ? largest
                                          : profile_find(&shim.settings.estimates, call, ranks);
}

void limits_for_group(MPI_Comm comm, uint32_t limits[PROFILE_CALLS])
{
    int ranks;
    PMPI_Comm_size(comm, &ranks);
    if (!shim.virtual_box)
        race_limits(comm, limits);
    for (int call = 0; call < PROFILE_CALLS; call++) {
        const struct rule *rule = profile_find(&shim.settings.profile, call, ranks);
        if (!rule && shim.virtual_box)
            rule = find_default(call, ranks);
        if (rule || shim.virtual_box)
            limits[call] = rule ? rule->bytes : 0;
        if (devices_forbid(call))
            limits[call] = 0;
    }
}

bool limits_admit_any(void)
{
    uint32_t limits[PROFILE_CALLS], any = shim.virtual_box || shim.settings.profile.count > 0;
    if (any)
        return true;
    race_limits(MPI_COMM_WORLD, limits);
    for (int call = 0; call < PROFILE_CALLS; call++)
        any |= limits[call];
    return any;
}

void limits_print(void)
{
    uint32_t limits[PROFILE_CALLS];
    char text[PROFILE_CALLS * 48];
    int length = 0;
    limits_for_group(MPI_COMM_WORLD, limits);
    for (int call = 0; call < PROFILE_CALLS; call++) {
        length += sprintf(text + length, " %s=", call_name(call) + strlen("MPI_"));
        if (limits[call] == 0 || limits[call] == LIMIT_MAX)
            length += sprintf(text + length, "%s", limits[call] ? "always" : "never");
        else
            length += sprintf(text + length, "%u", (unsigned)limits[call]);
    }
    say("most bytes for the box:%s", text);
}
