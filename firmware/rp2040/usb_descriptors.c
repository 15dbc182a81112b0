#include "pico/unique_id.h"

#include "tusb.h"

#include "class/hid/hid.h"

#include "usb.h"

enum { STRING_LANGUAGES, STRING_MAKER, STRING_PRODUCT, STRING_SERIAL, STRINGS };

enum {
    USB_2_1 = 0x0210, /* the first version whose hosts ask for the BOS descriptor */
    ENGLISH = 0x0409,
    CURRENT_MA = 250,
    HID_INTERVAL_MS = 1,
    HID_DESCRIPTOR_AT = TUD_CONFIG_DESC_LEN + TUD_VENDOR_DESC_LEN + sizeof(tusb_desc_interface_t),
    HID_DESCRIPTOR_LENGTH = 9,
    CONFIGURATION_LENGTH = TUD_CONFIG_DESC_LEN + TUD_VENDOR_DESC_LEN + TUD_HID_INOUT_DESC_LEN,
    LONGEST_STRING = 2 * PICO_UNIQUE_BOARD_ID_SIZE_BYTES,
};

static const tusb_desc_device_t device = {
    .bLength = sizeof device,
    .bDescriptorType = TUSB_DESC_DEVICE,
    .bcdUSB = USB_2_1,
    .bMaxPacketSize0 = CFG_TUD_ENDPOINT0_SIZE,
    .idVendor = PAPERS_USB_VID,
    .idProduct = PAPERS_USB_PID,
    .bcdDevice = PAPERS_USB_VERSION << 8,
    .iManufacturer = STRING_MAKER,
    .iProduct = STRING_PRODUCT,
    .iSerialNumber = STRING_SERIAL,
    .bNumConfigurations = 1,
};

#define BYTE_REPORT(direction, usage, size)                                                        \
    HID_USAGE(usage), HID_REPORT_COUNT((size)-1), direction(HID_DATA | HID_VARIABLE | HID_ABSOLUTE)

// clang-format off
static const uint8_t report[] = {
    HID_USAGE_PAGE_N(HID_USAGE_PAGE_VENDOR, 2),
    HID_USAGE(1),
    HID_COLLECTION(HID_COLLECTION_APPLICATION),
        HID_LOGICAL_MIN(0),
        HID_LOGICAL_MAX_N(255, 2),
        HID_REPORT_SIZE(8),
        HID_REPORT_ID(PAPERS_USB_HID_REPORT)
        BYTE_REPORT(HID_INPUT, 2, PAPERS_USB_TRANSFER_MAX),
        BYTE_REPORT(HID_OUTPUT, 3, PAPERS_USB_TRANSFER_MAX),
        HID_REPORT_ID(PAPERS_USB_STATUS)
        BYTE_REPORT(HID_FEATURE, 4, PAPERS_USB_STATUS_SIZE),
        HID_REPORT_ID(PAPERS_USB_BOOTLOADER)
        BYTE_REPORT(HID_FEATURE, 5, PAPERS_USB_BOOTLOADER_SIZE),
    HID_COLLECTION_END,
};

static const uint8_t configuration[CONFIGURATION_LENGTH] = {
    TUD_CONFIG_DESCRIPTOR(1, USB_PIPES, 0, CONFIGURATION_LENGTH, 0, CURRENT_MA),
    TUD_VENDOR_DESCRIPTOR(PAPERS_USB_BULK_INTERFACE, 0, PAPERS_USB_BULK_OUT, PAPERS_USB_BULK_IN,
                          PAPERS_USB_TRANSFER_MAX),
    TUD_HID_INOUT_DESCRIPTOR(PAPERS_USB_HID_INTERFACE, 0, HID_ITF_PROTOCOL_NONE, sizeof report,
                             PAPERS_USB_HID_OUT, PAPERS_USB_HID_IN, PAPERS_USB_TRANSFER_MAX,
                             HID_INTERVAL_MS),
};
// clang-format on

/* Microsoft OS 2.0 descriptors: Windows binds WinUSB to the bulk interface with no INF file. */
#define PROPERTY_NAME u"DeviceInterfaceGUIDs"
#define PROPERTY_VALUE u"{6f1d3c52-8b0a-4e77-9a41-5c2e7d90b3a6}\0"

enum {
    WINDOWS_8_1 = 0x06030000,
    REG_MULTI_SZ = 7,
    PROPERTY_LENGTH = 10 + sizeof PROPERTY_NAME + sizeof PROPERTY_VALUE,
    FUNCTION_LENGTH = 8 + 20 + PROPERTY_LENGTH,
    SET_LENGTH = 10 + 8 + FUNCTION_LENGTH,
};

/* Each part starts with its length and its type. */
static const struct {
    uint16_t set[5], configuration[4], function[4], compatible[2];
    char compatible_id[16];
    uint16_t property[4], name[sizeof PROPERTY_NAME / 2];
    uint16_t value_length, value[sizeof PROPERTY_VALUE / 2];
} microsoft = {
    .set = {10, MS_OS_20_SET_HEADER_DESCRIPTOR, WINDOWS_8_1 & 0xffff, WINDOWS_8_1 >> 16,
            SET_LENGTH},
    .configuration = {8, MS_OS_20_SUBSET_HEADER_CONFIGURATION, 0, 8 + FUNCTION_LENGTH},
    .function = {8, MS_OS_20_SUBSET_HEADER_FUNCTION, PAPERS_USB_BULK_INTERFACE, FUNCTION_LENGTH},
    .compatible = {20, MS_OS_20_FEATURE_COMPATBLE_ID},
    .compatible_id = "WINUSB",
    .property = {PROPERTY_LENGTH, MS_OS_20_FEATURE_REG_PROPERTY, REG_MULTI_SZ,
                 sizeof PROPERTY_NAME},
    .name = PROPERTY_NAME,
    .value_length = sizeof PROPERTY_VALUE,
    .value = PROPERTY_VALUE,
};

_Static_assert(sizeof microsoft == SET_LENGTH, "the descriptor set must have no padding");

static const uint8_t capabilities[] = {
    TUD_BOS_DESCRIPTOR(TUD_BOS_DESC_LEN + TUD_BOS_MICROSOFT_OS_DESC_LEN, 1),
    TUD_BOS_MS_OS_20_DESCRIPTOR(SET_LENGTH, USB_MICROSOFT_REQUEST),
};

const struct usb_descriptor usb_hid_descriptor = {configuration + HID_DESCRIPTOR_AT,
                                                  HID_DESCRIPTOR_LENGTH};
const struct usb_descriptor usb_report_descriptor = {report, sizeof report};
const struct usb_descriptor usb_microsoft_descriptor = {(const uint8_t *)&microsoft, SET_LENGTH};

const uint8_t *tud_descriptor_device_cb(void)
{
    return (const uint8_t *)&device;
}

const uint8_t *tud_descriptor_configuration_cb(uint8_t index)
{
    (void)index;
    return configuration;
}

const uint8_t *tud_descriptor_bos_cb(void)
{
    return capabilities;
}

const uint16_t *tud_descriptor_string_cb(uint8_t index, uint16_t langid)
{
    static char serial[LONGEST_STRING + 1];
    static const char *const strings[STRINGS] = {"", "PAPERS", PAPERS_USB_PRODUCT, serial};
    static uint16_t descriptor[1 + LONGEST_STRING];
    unsigned words = 1;

    (void)langid;
    if (index >= STRINGS)
        return NULL;
    pico_get_unique_board_id_string(serial, sizeof serial);
    if (index == STRING_LANGUAGES)
        descriptor[words++] = ENGLISH;
    for (const char *at = strings[index]; *at != '\0'; at++)
        descriptor[words++] = (uint8_t)*at;
    descriptor[0] = (uint16_t)(TUSB_DESC_STRING << 8 | 2 * words);
    return descriptor;
}
