# libpapers with its drivers, shared and static, and the two programs that it starts.

STATIC_LIB := $(BUILD)/lib/libpapers.a
SHARED_LIB := $(BUILD)/lib/libpapers.so
# Every object of the library with its symbols visible, for the command and the tests.
INTERNAL_LIB := $(BUILD)/obj/libpapers-internal.a
BROKER := $(BUILD)/lib/papers/papers-broker
TRACE_WRITER := $(BUILD)/lib/papers/papers-trace-writer
SONAME := libpapers.so.0
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

ALL += $(STATIC_LIB) $(SHARED_LIB)

# Each of these libraries is used if present. GPIOD=, LIBUSB= or HIDAPI= leaves it out, and that
# port then names the package to install.
ifeq ($(origin GPIOD),undefined)
GPIOD := $(if $(call have,'libgpiod >= 2'),2,$(if $(call have,'libgpiod >= 1.5'),1))
endif
ifeq ($(origin LIBUSB),undefined)
LIBUSB := $(call have,'libusb-1.0 >= 1.0.25')
endif
ifeq ($(origin HIDAPI),undefined)
HIDAPI := $(call have,'hidapi-hidraw >= 0.10')
endif

PORTS := driver/box/ports
PORT_PACKAGES := $(strip $(if $(GPIOD),libgpiod) $(if $(LIBUSB),libusb-1.0) \
	$(if $(HIDAPI),hidapi-hidraw))
PORT_CFLAGS := $(if $(PORT_PACKAGES),$(call system_includes,$(PORT_PACKAGES)))
EVERY_BACK_END := $(wildcard $(addprefix $(PORTS)/,gpio/gpiod*.c usb/bulk_*.c usb/hid_*.c))
BACK_ENDS := $(addprefix $(PORTS)/,gpio/gpiod$(or $(GPIOD),_none).c \
	usb/bulk_$(if $(LIBUSB),libusb,none).c usb/hid_$(if $(HIDAPI),hidapi,none).c)
TIDY_FLAGS += $(PORT_CFLAGS)
TIDY_SKIP += $(PORTS)/gpio/gpiod1.c $(PORTS)/gpio/gpiod2.c

$(call objects,$(BACK_ENDS)): PART_CFLAGS := $(PORT_CFLAGS)
$(call objects,$(BACK_ENDS)): $(BUILD)/obj/BACK_ENDS.setting

OUTPUT_LINE := libpapers/inspect/output_line.c
$(call objects,$(OUTPUT_LINE)): PART_CFLAGS := $(PORT_CFLAGS) -DLIBGPIOD=$(or $(GPIOD),0)
$(call objects,$(OUTPUT_LINE)): $(BUILD)/obj/GPIOD.setting
TIDY_FLAGS += -DLIBGPIOD=$(or $(GPIOD),0)

ENGINE_SOURCES := $(wildcard firmware/engine/*.c)
CLIENT_SOURCES := $(wildcard driver/box/client/*.c)
BROKER_SOURCES := $(addprefix driver/box/broker/,broker.c broker_main.c)
TRACE_WRITER_SOURCES := libpapers/trace/trace_writer.c
LIB_SOURCES := $(BACK_ENDS) $(ENGINE_SOURCES) \
	$(addprefix firmware/engine/link/,crc.c initiator.c) \
	$(filter-out $(EVERY_BACK_END) $(BROKER_SOURCES) $(TRACE_WRITER_SOURCES),$(wildcard \
		$(addsuffix /*.c,libpapers libpapers/models libpapers/trace driver driver/* driver/box/* \
		$(PORTS)/*)))
LIB_OBJECTS := $(call objects,$(sort $(LIB_SOURCES)))
LIB_LIBS := -ldl $(if $(PORT_PACKAGES),$(shell pkg-config --libs $(PORT_PACKAGES)))

# The operators are the one place where vectorising pays.
$(call objects,firmware/engine/combine.c): PART_CFLAGS := -O3 -fno-trapping-math

# Here it would merge loads of fields that were stored one by one, which stalls the processor.
$(call objects,driver/shm/scalar.c driver/box/broker/cable.c firmware/engine/link/initiator.c): \
	PART_CFLAGS := -fno-tree-vectorize

$(BROKER): $(call objects,$(BROKER_SOURCES)) $(LIB_OBJECTS)
	$(LINK)

$(TRACE_WRITER): $(call objects,$(TRACE_WRITER_SOURCES)) $(LIB_OBJECTS)
	$(LINK)

$(SHARED_LIB) $(STATIC_LIB) $(INTERNAL_LIB): $(LIB_OBJECTS) $(BROKER) $(TRACE_WRITER)

$(SHARED_LIB): libpapers/libpapers.map
	$(CC) -shared -pthread $(SANITIZE) $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(SONAME) \
		-Wl,--version-script=libpapers/libpapers.map -Wl,-Bsymbolic-functions \
		-o $@.$(VERSION) $(LIB_OBJECTS) $(LIB_LIBS)
	ln -sf libpapers.so.$(VERSION) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

# $(call record_folder,ARCHIVE,FOLDER) tells a libpapers.a where it lies, since a program that is
# linked with it has no other way to find FOLDER/papers.
record_folder = scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && \
	$(CC) -fPIC $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -g0 -DARCHIVE_FOLDER="\"$(2)\"" \
		-c -o "$$scratch/archive_folder.o" driver/os/archive_folder.c && \
	$(AR) rcs "$(1)" "$$scratch/archive_folder.o"

# One object with only the public names left global, so that ours cannot clash with a program's.
$(STATIC_LIB):
	$(CC) -r -nostdlib -o $(BUILD)/obj/libpapers.o $(filter-out %/archive_folder.o,$(LIB_OBJECTS))
	$(OBJCOPY) --wildcard -G 'papers_*' -G '__x86.*' $(BUILD)/obj/libpapers.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libpapers.o
	$(call record_folder,$@,$(abspath $(@D)))

$(INTERNAL_LIB):
	rm -f $@
	$(AR) qcs $@ $(LIB_OBJECTS)
