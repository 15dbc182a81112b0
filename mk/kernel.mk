# The drivers on a real kernel: Debian's, in QEMU, cabled to the emulator. See docs/kernel-tests.md.

GUEST_DIR := $(BUILD)/guest
CACHE := $(or $(PAPERS_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/papers)
GUEST_CACHE := $(CACHE)/guest
GUEST_PROGRAMS := bin/papers tests/conformance tests/kernel-node lib/papers/papers-broker
GUEST := $(BUILD)/firmware/papers.uf2 \
	$(addprefix $(GUEST_DIR)/,initramfs bridge.mjs register_model.so old_kernel.so 60-papers.rules \
	picotool/picotool \
	$(foreach major,1 2,$(addprefix gpiod$(major)/,$(GUEST_PROGRAMS))))
KERNEL_TESTS ?= $(wildcard tests/kernel/*.t)

TIDY_SKIP += tools/guest/rig_gpio.c
LINTS += lint-gpiod
HEAVY_TESTS += test-kernel

.PHONY: guest
guest: $(COMMAND) $(GUEST)

test-kernel: ## boot a real kernel, and drive the emulated box through libgpiod, libusb and hidapi
	tools/setup/install-packages test kernel
	$(MAKE) -j$$(nproc) guest
	$(call prove,$(KERNEL_TESTS))

$(GUEST_DIR)/initramfs: $(addprefix tools/guest/,build init rig_gpio.c rig_wires.h) \
		firmware/rp2040/pinmap.h
	echo "  VM  $@" >&2
	tools/guest/build $(@D) "$(GUEST_CACHE)"

$(GUEST_DIR)/bridge.mjs: tools/emu/src/guest/main.ts $(EMU_SOURCES) $(EMU_MODULES)
	echo "  JS  $@" >&2
	$(emu_bundle)

$(GUEST_DIR)/%.so: $(BUILD)/obj/tests/kernel/%.o
	mkdir -p $(@D)
	$(CC) -shared -o $@ $< -ldl

$(GUEST_DIR)/60-papers.rules: driver/usb/60-papers.rules.in
	mkdir -p $(@D)
	$(udev_rule) >$@

# Debian 13's picotool, which brings its own C library so that it runs on Debian 12 too.
$(GUEST_DIR)/picotool/picotool: tools/guest/picotool
	tools/setup/unpack-debian "$(GUEST_CACHE)/picotool" trixie amd64 picotool \
		'picotool/lib(c6|gcc-s1|stdc\+\+6|usb-1.0-0|udev1|cap2)'
	mkdir -p $(@D)/lib
	cp -P "$(GUEST_CACHE)"/picotool/usr/lib/*/*.so* "$(GUEST_CACHE)/picotool/usr/bin/picotool" $(@D)/lib
	install tools/guest/picotool $@

# Debian 12 has libgpiod 1 and Debian 13 has 2. Each gets a copy of the programs, in which its back
# end comes before the library's own.
$(GUEST_DIR)/gpiod%/lib/libgpiod.so:
	tools/setup/unpack-debian "$(GUEST_CACHE)/libgpiod$*" $(if $(filter 1,$*),bookworm,trixie) amd64 \
		libgpiod-dev 'libgpiod-dev/libgpiod[0-9]+'
	mkdir -p $(@D) $(@D)/../include
	cp "$(GUEST_CACHE)"/libgpiod$*/usr/include/gpiod.h $(@D)/../include
	cp -P "$(GUEST_CACHE)"/libgpiod$*/usr/lib/*/libgpiod.so* $(@D)
	touch $@

$(GUEST_DIR)/gpiod%/back-end.o: driver/gpio/gpiod%.c $(wildcard driver/gpio/*.h) \
		$(GUEST_DIR)/gpiod%/lib/libgpiod.so
	$(COMPILE) -isystem $(@D)/include -c -o $@ $<

gpiod_link = $(LINK) -L$(GUEST_DIR)/gpiod$*/lib -Wl,-rpath,'$$ORIGIN/../lib:$$ORIGIN/..' -lgpiod -lm

$(GUEST_DIR)/gpiod%/bin/papers: $(GUEST_DIR)/gpiod%/back-end.o $(call objects,$(COMMAND_SOURCES)) \
		$(INTERNAL_LIB)
	$(gpiod_link)

$(GUEST_DIR)/gpiod%/tests/conformance: $(GUEST_DIR)/gpiod%/back-end.o $(CONFORMANCE_OBJECTS) \
		$(INTERNAL_LIB)
	$(gpiod_link)

$(GUEST_DIR)/gpiod%/tests/kernel-node: $(GUEST_DIR)/gpiod%/back-end.o \
		$(call objects,tests/kernel/node.c) $(INTERNAL_LIB)
	$(gpiod_link)

$(GUEST_DIR)/gpiod%/lib/papers/papers-broker: $(GUEST_DIR)/gpiod%/back-end.o \
		$(call objects,$(BROKER_SOURCES)) $(INTERNAL_LIB)
	$(gpiod_link)

lint-gpiod: $(foreach major,1 2,$(GUEST_DIR)/gpiod$(major)/lib/libgpiod.so)
	for major in 1 2; do \
		clang-tidy --quiet driver/gpio/gpiod$$major.c -- -std=c11 -fno-caret-diagnostics \
			$(INCLUDES) -isystem $(GUEST_DIR)/gpiod$$major/include || exit; \
	done
