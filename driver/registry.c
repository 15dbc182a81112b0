/* The drivers in this build, by name. */
#include "driver.h"

#include "driver/os/value.h"

#include <stdio.h>
#include <string.h>

extern const struct driver shm_driver;
extern const struct driver spi_driver, gpio_driver, usb_driver, hid_driver;
extern const struct driver mpi_driver;
extern const struct driver emu_driver;

static const struct driver *const drivers[] = {
    &shm_driver, &spi_driver, &gpio_driver, &usb_driver, &hid_driver, &mpi_driver, &emu_driver,
};

enum { DRIVERS = sizeof drivers / sizeof drivers[0] };

int driver_find(const char *box, const struct driver **driver, const char **arguments)
{
    const char *names[DRIVERS + 1] = {0};
    char known[128] = "", name[VALUE_SHOWN_MAX];
    box = value_box(box);
    size_t length = strcspn(box, ":");
    for (size_t i = 0; i < DRIVERS; i++) {
        names[i] = drivers[i]->name;
        if (value_box_is(box, names[i])) {
            *driver = drivers[i];
            *arguments = box + length + (box[length] == ':');
            return 0;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", names[i]);
    }
    snprintf(name, sizeof name, "%.*s", (int)length, box);
    const char *likely = value_closest(name, names);
    return fault_set(PAPERS_ECONFIG, "there is no box called \"%s\"%s%s%s; the choices are %s",
                     VALUE_SHOW(box), likely ? " (did you mean " : "", likely ? likely : "",
                     likely ? "?)" : "", known);
}

void driver_sweep(void)
{
    for (size_t i = 0; i < DRIVERS; i++)
        if (drivers[i]->sweep)
            drivers[i]->sweep();
}
