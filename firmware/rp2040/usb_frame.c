/*
 * Erratum E15: a Pi 4's hub may ask for a bulk packet so late in a frame that its ACK is mangled,
 * which locks up the controller. So none is offered in a frame's last 200 us.
 *
 * TinyUSB's own workaround follows the frames only while replies come back to back, and so lets
 * through one that ends a long wait. This follows them for as long as the bulk pipe is in use.
 */
#include "hardware/structs/usb.h"
#include "hardware/timer.h"

#include "tusb.h"

#include "device/dcd.h"

#include "board.h"
#include "usb.h"

/* The margin is for the interrupt's latency, and for composing the packet. */
enum { SAFE_US = 800, MARGIN_US = 10 };

static bool following;
static volatile bool awaited;
static volatile uint32_t began_at;

void usb_frame_began(void)
{
    began_at = time_us_32();
    if (awaited)
        board_attention = true;
    awaited = false;
}

static void follow(void)
{
    following = true;
    began_at = time_us_32() - SAFE_US;
    (void)usb_hw->sof_rd; /* or the last frame would interrupt at once, as if it began now */
    dcd_sof_enable(0, true);
}

void usb_frame_ignore(void)
{
    following = false;
    dcd_sof_enable(0, false);
}

bool usb_frame_admits_bulk(void)
{
    if (!PAPERS_USB_E15)
        return true;
    if (!following && usb_port_in_use(USB_PIPE_BULK))
        follow();
    /* Set first, so that a frame that begins during the test is not missed. */
    awaited = true;
    if (!following || time_us_32() - began_at >= SAFE_US - MARGIN_US)
        return false;
    awaited = false;
    return true;
}
