/* The spi driver: it picks the mapped controller or a spidev device, and opens it. */
#include "spi.h"

#include "driver/box/broker/cable.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/spi/spidev.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SPI0 "/dev/spidev0.0"

void spi_find_mapped(const char *root, char *path, size_t size)
{
    glob_t names = {0};
    char pattern[PATH_MAX];

    *path = '\0';
    snprintf(pattern, sizeof pattern, "%s/sys/class/uio/uio*/name", root);
    glob(pattern, 0, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc && !*path; i++) {
        char name[sizeof SPI_UIO_NAME] = "";
        const char *device = names.gl_pathv[i] + strlen(root) + strlen("/sys/class/uio/");
        FILE *file = fopen(names.gl_pathv[i], "re");
        if (file && fgets(name, sizeof name, file) && strcmp(name, SPI_UIO_NAME) == 0)
            snprintf(path, size, "/dev/%.*s", (int)strcspn(device, "/"), device);
        if (file)
            fclose(file);
    }
    globfree(&names);
}

int spi_find_cable(const char *arguments, struct gpio_cable *cable)
{
    char mapped[GPIO_TEXT_MAX], real[PATH_MAX];
    int status = gpio_find_lines(arguments, true, cable);
    const char *device = *cable->device ? cable->device : SPI0;

    /* A missing controller says more than missing lines do. */
    if (status == PAPERS_ENOTSUP || (status < 0 && !cable->settings_sound))
        return status;
    if (!realpath(device, real))
        snprintf(real, sizeof real, "%s", device);
    spi_find_mapped("", mapped, sizeof mapped);
    cable->mapped = *mapped && (strcmp(real, mapped) == 0 || strcmp(real, SPI0) == 0);
    snprintf(cable->device, sizeof cable->device, "%.*s", (int)sizeof cable->device - 1,
             cable->mapped ? mapped : real);
    if (access(cable->device, F_OK) != 0)
        return fault_set(
            PAPERS_EBOX,
            "there is no SPI device %s: on a Raspberry Pi run `sudo papers setup`; on "
            "another board enable spidev, and name its device as in spi:/dev/spidev1.0",
            cable->device);
    if (status == 0 && cable->mapped && cable->no_registers)
        return fault_set(PAPERS_ECONFIG,
                         "spi's registers=no needs spidev, from which `papers setup` "
                         "has taken SPI0; `sudo papers setup --undo` gives it back");
    if (status == 0 && cable->mapped && !gpio_is_pi(&cable->trios[GPIO_IN].chip))
        return fault_set(PAPERS_ECONFIG, "after `papers setup`, attn and release must be on the "
                                         "Raspberry Pi's own header");
    return status;
}

static int identify(const char *arguments, char *name, size_t size)
{
    struct gpio_cable cable;
    int status = spi_find_cable(arguments, &cable);

    if (status == 0)
        gpio_name_cable(&cable, name, size);
    return status;
}

static int open_device(const char *arguments, struct link_port **port, struct port_ticket *ticket,
                       struct pollfd *ready)
{
    struct gpio_cable cable;
    int status = spi_find_cable(arguments, &cable);

    (void)ready;
    if (status < 0)
        return status;
    int fd = open(cable.device, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return fault_set(PAPERS_ESYS, "cannot open %s: %s%s", cable.device, strerror(errno),
                         errno == EACCES ? "; join the group that owns it, and log in again" : "");
    if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        status = fault_set(PAPERS_EBUSY, "%s is in use by another program", cable.device);
    else if (!cable.mapped && ioctl(fd, SPI_IOC_WR_MODE, &(uint8_t){SPI_MODE_3}) != 0)
        status = errno == ENOTTY
                     ? fault_set(PAPERS_ECONFIG, "%s is not a spidev device", cable.device)
                     : fault_errno("cannot put %s in SPI mode 3", cable.device);
    if (status == 0)
        return gpio_claim(&cable, fd, port, ticket);
    close(fd);
    return status;
}

const struct carrier spi_carrier = {"spi", identify, open_device, gpio_attach, false};

static int open_spi(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    return cable_open(&spi_carrier, arguments, spec, job);
}

const struct driver spi_driver = {.name = "spi", .open = open_spi, CLIENT_DRIVER_CALLS};
