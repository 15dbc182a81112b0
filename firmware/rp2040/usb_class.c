/*
 * One TinyUSB class driver for both interfaces. The stock ones pass every byte through FIFOs; here
 * a packet goes from its endpoint to the engine, and the answer leaves before the endpoint is
 * made ready again. Only control requests and bus events pass through TinyUSB's queue.
 */
#include <string.h>

#include "pico/bootrom.h"

#include "tusb.h"

#include "class/hid/hid.h"
#include "device/dcd.h"
#include "device/usbd_pvt.h"

#include "board.h"
#include "usb.h"

enum { CONTROLLER = 0, TICKS_BEFORE_BOOTLOADER = 2 };

struct pipe {
    uint8_t out_address;
    uint8_t in_address;
    volatile bool can_send;
    volatile bool has_arrived;
    volatile uint8_t out_length;
    /* TinyUSB's loop over the bytes is compiled to move words, if they are aligned. */
    _Alignas(4) uint8_t out[PAPERS_USB_TRANSFER_MAX];
    _Alignas(4) uint8_t in[PAPERS_USB_TRANSFER_MAX];
};

static struct pipe pipes[USB_PIPES];
static uint8_t control_data[PAPERS_USB_STATUS_SIZE];
static unsigned bootloader_countdown;
static volatile bool task_due;

static void transmit(enum usb_pipe which)
{
    struct pipe *pipe = &pipes[which];
    bool is_report = which == USB_PIPE_HID;

    if (!pipe->can_send || (!is_report && !usb_frame_admits_bulk()))
        return;

    unsigned length = usb_port_next_packet(which, pipe->in + is_report);

    if (length == 0)
        return;
    if (is_report) {
        pipe->in[0] = PAPERS_USB_HID_REPORT;
        memset(pipe->in + 1 + length, 0, PAPERS_USB_PACKET_MAX - length);
        length = PAPERS_USB_TRANSFER_MAX;
    }
    pipe->can_send = false;
    dcd_edpt_xfer(CONTROLLER, pipe->in_address, pipe->in, (uint16_t)length);
}

void usb_class_transmit(void)
{
    transmit(USB_PIPE_BULK);
    transmit(USB_PIPE_HID);
}

static void listen(struct pipe *pipe)
{
    pipe->has_arrived = false;
    dcd_edpt_xfer(CONTROLLER, pipe->out_address, pipe->out, sizeof pipe->out);
}

static enum usb_pipe pipe_of(unsigned address)
{
    return tu_edpt_number((uint8_t)address) == PAPERS_USB_HID_OUT ? USB_PIPE_HID : USB_PIPE_BULK;
}

static void receive(enum usb_pipe which)
{
    struct pipe *pipe = &pipes[which];
    unsigned length = pipe->out_length;

    if (which == USB_PIPE_BULK)
        usb_port_receive(which, pipe->out, length);
    else if (length > 0 && pipe->out[0] == PAPERS_USB_HID_REPORT)
        usb_port_receive(which, pipe->out + 1, length - 1);
    transmit(which);
    listen(pipe);
}

static void on_transfer(uint8_t address, uint32_t length)
{
    struct pipe *pipe = &pipes[pipe_of(address)];

    if (tu_edpt_dir(address) == TUSB_DIR_IN) {
        pipe->can_send = true;
    } else {
        pipe->out_length = (uint8_t)length;
        pipe->has_arrived = true;
    }
    board_attention = true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's --wrap sets these names. */
void __real_dcd_event_handler(const dcd_event_t *event, bool in_isr);

/* The controller's interrupt tells TinyUSB everything through this. */
void __wrap_dcd_event_handler(const dcd_event_t *event, bool in_isr)
{
    if (event->event_id == DCD_EVENT_XFER_COMPLETE &&
        tu_edpt_number(event->xfer_complete.ep_addr) != 0) {
        on_transfer(event->xfer_complete.ep_addr, event->xfer_complete.len);
    } else if (event->event_id == DCD_EVENT_SOF) {
        usb_frame_began();
    } else {
        /* The endpoints are gone already, and on_reset comes later. */
        if (event->event_id == DCD_EVENT_BUS_RESET)
            for (struct pipe *pipe = pipes; pipe < pipes + USB_PIPES; pipe++)
                pipe->can_send = pipe->has_arrived = false;
        __real_dcd_event_handler(event, in_isr);
    }
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void on_reset(uint8_t controller)
{
    (void)controller;
    memset(pipes, 0, sizeof pipes);
    usb_frame_ignore();
    usb_port_drop();
}

static uint16_t on_open(uint8_t controller, const tusb_desc_interface_t *interface, uint16_t room)
{
    bool is_hid = interface->bInterfaceNumber == PAPERS_USB_HID_INTERFACE;
    struct pipe *pipe = &pipes[is_hid ? USB_PIPE_HID : USB_PIPE_BULK];
    unsigned before_endpoints = sizeof *interface + (is_hid ? usb_hid_descriptor.length : 0);

    (void)room;
    if (!usbd_open_edpt_pair(controller, (const uint8_t *)interface + before_endpoints, 2,
                             is_hid ? TUSB_XFER_INTERRUPT : TUSB_XFER_BULK, &pipe->out_address,
                             &pipe->in_address))
        return 0;
    pipe->can_send = true;
    listen(pipe);
    return (uint16_t)(before_endpoints + 2 * sizeof(tusb_desc_endpoint_t));
}

/* TinyUSB would wait for ever for a status stage that goes the other way. */
static bool asks_for_data(const tusb_control_request_t *request)
{
    return request->bmRequestType_bit.direction == TUSB_DIR_IN && request->wLength > 0;
}

static bool brings_data(const tusb_control_request_t *request, unsigned least, unsigned most)
{
    return request->bmRequestType_bit.direction == TUSB_DIR_OUT && request->wLength >= least &&
           request->wLength <= most;
}

static bool send_descriptor(uint8_t stage, const tusb_control_request_t *request,
                            const struct usb_descriptor *descriptor)
{
    return stage != CONTROL_STAGE_SETUP ||
           tud_control_xfer(CONTROLLER, request, (void *)descriptor->bytes, descriptor->length);
}

static bool send_status(uint8_t stage, const tusb_control_request_t *request)
{
    if (stage != CONTROL_STAGE_SETUP)
        return true;
    usb_port_status(control_data);
    return tud_control_xfer(CONTROLLER, request, control_data, PAPERS_USB_STATUS_SIZE);
}

static bool accept_bootloader(uint8_t stage, const tusb_control_request_t *request)
{
    if (stage == CONTROL_STAGE_SETUP) {
        /* Windows pads every feature report to the longest one. */
        return brings_data(request, PAPERS_USB_BOOTLOADER_SIZE, sizeof control_data) &&
               tud_control_xfer(CONTROLLER, request, control_data, request->wLength);
    }
    if (control_data[0] != PAPERS_USB_BOOTLOADER || control_data[1] != PAPERS_USB_BOOTLOADER_KEY)
        return false;
    if (stage == CONTROL_STAGE_ACK)
        bootloader_countdown = TICKS_BEFORE_BOOTLOADER;
    return true;
}

static bool on_box_request(uint8_t stage, const tusb_control_request_t *request, unsigned which)
{
    if (asks_for_data(request))
        return which == PAPERS_USB_STATUS && send_status(stage, request);
    return which == PAPERS_USB_BOOTLOADER && accept_bootloader(stage, request);
}

bool tud_vendor_control_xfer_cb(uint8_t rhport, uint8_t stage,
                                const tusb_control_request_t *request)
{
    (void)rhport;
    if (request->bRequest != USB_MICROSOFT_REQUEST)
        return on_box_request(stage, request, request->bRequest);
    return asks_for_data(request) && request->wIndex == USB_MICROSOFT_DESCRIPTOR_INDEX &&
           send_descriptor(stage, request, &usb_microsoft_descriptor);
}

static bool on_hid_request(uint8_t stage, const tusb_control_request_t *request)
{
    uint8_t type = tu_u16_high(request->wValue);

    if (request->bmRequestType_bit.type == TUSB_REQ_TYPE_STANDARD) {
        if (request->bRequest != TUSB_REQ_GET_DESCRIPTOR || !asks_for_data(request))
            return false;
        if (type == HID_DESC_TYPE_HID)
            return send_descriptor(stage, request, &usb_hid_descriptor);
        return type == HID_DESC_TYPE_REPORT &&
               send_descriptor(stage, request, &usb_report_descriptor);
    }
    if (request->bRequest == HID_REQ_CONTROL_SET_IDLE)
        return brings_data(request, 0, 0) &&
               (stage != CONTROL_STAGE_SETUP || tud_control_status(CONTROLLER, request));
    return (request->bRequest == HID_REQ_CONTROL_GET_REPORT ||
            request->bRequest == HID_REQ_CONTROL_SET_REPORT) &&
           type == HID_REPORT_TYPE_FEATURE &&
           on_box_request(stage, request, tu_u16_low(request->wValue));
}

/*
 * Clearing a halt restarts the data toggle, which the buffer already handed to the controller
 * would contradict. Stalling first takes that buffer back, and the link repeats what it held.
 */
static void restart_endpoint(uint8_t address)
{
    struct pipe *pipe = &pipes[pipe_of(address)];

    usbd_edpt_stall(CONTROLLER, address);
    usbd_edpt_clear_stall(CONTROLLER, address);
    if (tu_edpt_dir(address) == TUSB_DIR_OUT)
        listen(pipe);
    else
        pipe->can_send = true;
}

static bool on_control(uint8_t controller, uint8_t stage, const tusb_control_request_t *request)
{
    uint8_t target = tu_u16_low(request->wIndex);

    (void)controller;
    if (request->bmRequestType_bit.recipient != TUSB_REQ_RCPT_ENDPOINT)
        return target == PAPERS_USB_HID_INTERFACE && on_hid_request(stage, request);
    if (request->bmRequestType_bit.type != TUSB_REQ_TYPE_STANDARD)
        return false;
    if (request->bRequest == TUSB_REQ_CLEAR_FEATURE)
        restart_endpoint(target);
    else if (tu_edpt_dir(target) == TUSB_DIR_IN)
        pipes[pipe_of(target)].can_send = false;
    return true;
}

const usbd_class_driver_t *usbd_app_driver_get_cb(uint8_t *driver_count)
{
    static const usbd_class_driver_t driver = {
        .init = usb_port_drop,
        .reset = on_reset,
        .open = on_open,
        .control_xfer_cb = on_control,
    };

    *driver_count = 1;
    return &driver;
}

void tud_event_hook_cb(uint8_t rhport, uint32_t eventid, bool in_isr)
{
    (void)rhport, (void)eventid, (void)in_isr;
    task_due = true;
    board_attention = true;
}

/* A box that has other power sees a pulled USB cable only as a bus gone quiet. */
void tud_suspend_cb(bool remote_wakeup_en)
{
    (void)remote_wakeup_en;
    usb_port_drop();
}

void usb_class_init(void)
{
    tusb_init();
}

void usb_class_serve(void)
{
    if (pipes[USB_PIPE_BULK].has_arrived)
        receive(USB_PIPE_BULK);
    if (pipes[USB_PIPE_HID].has_arrived)
        receive(USB_PIPE_HID);
    if (task_due) {
        task_due = false;
        tud_task();
    }
}

void usb_class_tick(void)
{
    if (!usb_port_in_use(USB_PIPE_BULK))
        usb_frame_ignore();
    /* The delay lets the host see its request complete before the device vanishes. */
    if (bootloader_countdown != 0 && --bootloader_countdown == 0)
        reset_usb_boot(0, 0);
}
