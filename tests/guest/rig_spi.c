/*
 * An SPI controller on each chip's pins, which the kernel's spidev drives as /dev/spidevN.0. The
 * bridge shifts its bytes, in the mode and at the rate that were asked for.
 */
#include "rig_module.h"

enum { SLOWEST_HZ = 20000 };

static void select_box(struct spi_device *device, bool level)
{
    struct rig_chip *chip = spi_controller_get_devdata(device->controller);
    u32 clock = BIT(lines[PINMAP_BIT_SCLK]), select = BIT(lines[PINMAP_BIT_CS]);
    u32 all = BIT(lines[PINMAP_BIT_MOSI]) | clock | select;

    /* The core's first call only sets the device up, and the pins may be somebody's GPIO lines. */
    if (!device->controller->cur_msg)
        return;
    change(chip, VERB_WRITE, &chip->latch, all, (device->mode & SPI_CPOL ? clock : 0) | select);
    if ((chip->outputs & all) != all)
        change(chip, VERB_DRIVE, &chip->outputs, all, all);
    if (!level)
        change(chip, VERB_WRITE, &chip->latch, select, 0);
}

static int transfer_one(struct spi_controller *spi, struct spi_device *device,
                        struct spi_transfer *transfer)
{
    if (transfer->len > SHIFT_MAX)
        return -EMSGSIZE;
    shift(spi_controller_get_devdata(spi), device->mode & SPI_MODE_X_MASK,
          DIV_ROUND_UP(NSEC_PER_SEC, transfer->speed_hz), transfer->tx_buf, transfer->rx_buf,
          transfer->len);
    return 0;
}

/* spidev binds only to the devices that it lists, so this poses as one. */
int add_controller(struct rig_chip *chip, struct device *parent)
{
    struct spi_board_info device = {.modalias = "dh2228fv", .max_speed_hz = 500000};
    struct spi_controller *spi = __spi_alloc_controller(parent, 0, false);

    if (!spi)
        return -ENOMEM;
    spi_controller_set_devdata(spi, chip);
    spi->bus_num = chip - chips;
    spi->mode_bits = SPI_MODE_X_MASK;
    spi->bits_per_word_mask = SPI_BPW_MASK(8);
    spi->min_speed_hz = SLOWEST_HZ;
    spi->set_cs = select_box;
    spi->transfer_one = transfer_one;
    int error = spi_register_controller(spi);
    if (error) {
        spi_controller_put(spi);
        return error;
    }
    chip->spi = spi;
    return spi_new_device(spi, &device) ? 0 : -ENODEV;
}
