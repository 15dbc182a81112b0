/* Comes first in a build of papers that claims version 99 of whatever $OTHER_VERSION names. */
#include "driver/box/broker/cable_state.h"
#include "engine/usb_wire.h"

#include <stdlib.h>
#include <string.h>

enum { TRUE_LINK = LINK_VERSION, TRUE_PROTOCOL = PROTOCOL_VERSION, TRUE_CABLE = CABLE_FORMAT };

static inline uint8_t version_of(const char *what, uint8_t truth)
{
    const char *other = getenv("OTHER_VERSION");

    return other && strcmp(other, what) == 0 ? 99 : truth;
}

#undef LINK_VERSION
#undef PROTOCOL_VERSION
#undef CABLE_FORMAT
#define LINK_VERSION version_of("link", TRUE_LINK)
#define PROTOCOL_VERSION version_of("protocol", TRUE_PROTOCOL)
#define CABLE_FORMAT version_of("cable", TRUE_CABLE)
#define PAPERS_USB_VERSION version_of("usb", PAPERS_USB_VERSION)
