# The gpio, usb and hid drivers. Each library is used if present; GPIOD=, LIBUSB= or HIDAPI= leaves
# it out, and that driver then names the package to install.

ifeq ($(origin GPIOD),undefined)
GPIOD := $(if $(call have,'libgpiod >= 2'),2,$(if $(call have,'libgpiod >= 1.5'),1))
endif
ifeq ($(origin LIBUSB),undefined)
LIBUSB := $(call have,'libusb-1.0 >= 1.0.25')
endif
ifeq ($(origin HIDAPI),undefined)
HIDAPI := $(call have,'hidapi-hidraw >= 0.10')
endif

HARDWARE_PACKAGES := $(if $(GPIOD),libgpiod) $(if $(LIBUSB),libusb-1.0) $(if $(HIDAPI),hidapi-hidraw)
hardware_flags = $(if $(strip $(HARDWARE_PACKAGES)),$(shell pkg-config $(1) $(HARDWARE_PACKAGES)))
HARDWARE_CFLAGS := $(patsubst -I%,-isystem %,$(call hardware_flags,--cflags))
BACK_ENDS := driver/gpio/gpiod$(or $(GPIOD),_none).c driver/usb/bulk_$(if $(LIBUSB),libusb,none).c \
	driver/usb/hid_$(if $(HIDAPI),hidapi,none).c

LIB_SOURCES += $(BACK_ENDS) $(filter-out driver/gpio/gpiod%,$(wildcard driver/gpio/*.c)) \
	driver/usb/boxes.c driver/usb/usb.c
LIB_LIBS += $(call hardware_flags,--libs)
TIDY_FLAGS += $(HARDWARE_CFLAGS)
TIDY_SKIP += driver/gpio/gpiod1.c driver/gpio/gpiod2.c

$(call objects,$(BACK_ENDS)): PART_CFLAGS := $(HARDWARE_CFLAGS)

# Builds the library again when one of them comes or goes.
BACK_ENDS_STAMP := $(BUILD)/obj/back-ends-$(GPIOD)-$(LIBUSB)-$(HIDAPI)
$(call objects,$(BACK_ENDS)): $(BACK_ENDS_STAMP)
$(BACK_ENDS_STAMP): $(if $(wildcard $(BACK_ENDS_STAMP)),,FORCE)
	mkdir -p $(@D)
	rm -f $(BUILD)/obj/back-ends-*
	touch $@

UDEV_RULE := lib/udev/rules.d/60-papers.rules
INSTALLS += install-udev-rule
INSTALLED += $(UDEV_RULE)

udev_rule = sed "s/@VID@/$$(printf %04x $(USB_VID))/; s/@PID@/$$(printf %04x $(USB_PID))/" \
	driver/usb/60-papers.rules.in

install-udev-rule:
	install -d "$(DEST)/$(dir $(UDEV_RULE))"
	$(udev_rule) >"$(DEST)/$(UDEV_RULE)"
	chmod 644 "$(DEST)/$(UDEV_RULE)"

# The stand-ins come first, so the library's own back ends are left out.
$(BUILD)/tests/papers-no-hardware: $(call objects,$(wildcard driver/gpio/*_none.c driver/usb/*_none.c) \
		$(COMMAND_SOURCES)) $(INTERNAL_LIB)
	$(LINK) -lm

# So do these objects, for tests/bringup/versions.t.
VERSIONED := driver/cable/cable.c driver/cable/broker_socket.c driver/link/link.c driver/usb/usb_transport.c driver/wire/session.c \
	firmware/engine/job.c firmware/engine/link/initiator.c \
	$(addprefix driver/inspect/,examine_box.c reflash.c sites.c)

$(BUILD)/obj/other-version/%.o: %.c $(BUILD)/obj/%.o tests/bringup/other_version.h
	mkdir -p $(@D)
	$(COMPILE) -include tests/bringup/other_version.h -c -o $@ $<

$(BUILD)/tests/papers-other-version: $(VERSIONED:%.c=$(BUILD)/obj/other-version/%.o) \
		$(call objects,$(filter-out $(VERSIONED),$(COMMAND_SOURCES))) $(INTERNAL_LIB)
	$(LINK) -lm

TEST_NEEDS += $(BUILD)/tests/papers-no-hardware $(BUILD)/tests/papers-other-version
TESTS += tests/drivers.t
