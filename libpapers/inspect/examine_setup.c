/* The doctor's look at whether `papers setup` has been run on this Pi, and has taken effect. */
#include "examine.h"

#include "pi_setup.h"

#include <string.h>

static void examine_power_saving(const char *root)
{
    char path[PATH_MAX], policy[80] = "";

    snprintf(path, sizeof path, "%s/sys/module/pcie_aspm/parameters/policy", root);
    FILE *file = fopen(path, "re");
    if (file && fgets(policy, sizeof policy, file) && !strstr(policy, "[performance]")) {
        say(NOTE, "PCIe power saving is still on, which delays the first call after a pause");
        say(CURE, "see what else sets %s", path);
    }
    if (file)
        fclose(file);
}

static bool is_in_effect(const char *root)
{
    char device[GPIO_TEXT_MAX];

    spi_find_mapped(root, device, sizeof device);
    return *device;
}

void examine_setup(void)
{
    static struct setup_plan plan;
    char text[PATH_MAX + 256];
    int status = setup_plan(setup_usual_user(), false, &plan);

    if (status && plan.is_pi) {
        say(NOTE, "`papers setup` cannot run: %s", papers_strerror(status));
    } else if (plan.count > 0) {
        if (!plan.has_begun)
            say(NOTE, "`papers setup` has not been run, so spi goes through spidev, and is slow");
        for (int i = 0; i < plan.count && plan.has_begun; i++) {
            setup_describe(&plan.changes[i], text, sizeof text);
            say(NOTE, "setup has yet to %s", text);
        }
        say(CURE, "run `sudo papers setup`, and reboot");
    } else if (status == 0 && !is_in_effect(plan.root)) {
        say(NOTE, "`papers setup` has been run, but the kernel has no device " SETUP_NAME);
        say(CURE, "reboot; if you have, look at `sudo vclog -m` and `sudo dmesg`");
    } else if (status == 0) {
        say(SOUND, "`papers setup` has been run, and is in effect");
        if (plan.has_rp1)
            examine_power_saving(plan.root);
    }
    setup_free(&plan);
}
