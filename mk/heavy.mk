# The slower suites, which CI runs after the quick one, and what each needs built.

HEAVY_SUITES := $(sort $(shell sed -n 's/^. suite: //p' $(HEAVY_TESTS)))

.PHONY: test-heavy soak guest $(HEAVY_SUITES:%=test-%) $(HEAVY_SUITES:%=needs-%)
test-heavy: ## run all of the suites below, as CI does
	$(MAKE) test TESTS="$(HEAVY_TESTS)"

test-emu: ## the emulator's USB, HID, trees and shared cables, and the models and music on it
test-link: ## inject faults into the emulated link, and wait on it in several ways
test-fuzz: ## fuzz the engine, the link's frames and the MIDI reader (FUZZ_SCALE=N runs longer)
test-sanitized: ## the programming models under ASan and TSan
test-mpi: ## other people's MPI programs under the shim, the `mpi` box on both MPIs, and tuning
test-conda: ## the shim and the `mpi` box under conda-forge's MPICH and Open MPI
test-kernel: ## boot a real kernel, and drive the emulated box through libgpiod, libusb and hidapi
test-arm: ## cross-build for aarch64 and armhf, and run the host tests under qemu-user
test-perfetto: ## open traces in Perfetto's trace processor
test-scale: ## check the model of large trees against emulated ones
test-hw: ## check and simulate the boards
test-rig: ## the camera rig: trigger pins, nodes that reboot, chronyd and the systemd unit
test-docs: ## run the commands that the README and the manual show
test-soak: ## a sliver of `make soak`

$(HEAVY_SUITES:%=test-%): test-%:
	$(MAKE) test TESTS="$(call suite,$*)"

soak: ## run 100 million operations, 1,000 killed jobs and 100,000 faulted calls
	SOAK_PERCENT=100 $(MAKE) test-soak
	LINK_FAULTS=100000 $(MAKE) test TESTS=tests/driver/box/link/faults.t

$(patsubst %,needs-%,emu link sanitized mpi conda perfetto soak): needs-quick
needs-link: $(T)/kernel_node
needs-docs: $(ALL) emulator
needs-sanitized: $(BUILD)/asan/tests/models_node $(BUILD)/tsan/tests/models_node

needs-conda:
	for mpi in mpich openmpi; do home=$$(mk/setup/conda-mpi $$mpi) || exit; \
		[ -z "$$home" ] || ln -sfn "$$home" $(BUILD)/conda-$$mpi; done

# ---- Fuzzers ----

FUZZ_CC ?= clang
FUZZERS := $(addprefix $(T)/fuzz_,engine link midi)

needs-fuzz: $(FUZZERS) $(T)/midi_files

$(T)/fuzz_engine: $(call test_sources,fuzz_engine) $(ENGINE_WHOLE)
$(T)/fuzz_link: $(call test_sources,fuzz_link) $(LINK_RIG) $(ENGINE_WHOLE) driver/box/link/link.c \
	driver/os/value.c $(wildcard firmware/engine/link/* tests/driver/box/link/*.h)
$(T)/fuzz_midi: $(call test_sources,fuzz_midi) $(MIDI_READER) $(MIDI_READER:.c=.h)
$(FUZZERS):
	mkdir -p $(@D)
	$(FUZZ_CC) -std=c11 -O1 -g $(INCLUDES) $(WARNINGS) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -Wno-pass-failed -o $@ $(filter %.c,$^) $(filter %.a,$^) \
		$(LIB_LIBS) -lm

# ---- Debian's kernel in QEMU, cabled to the emulator ----

GUEST := $(BUILD)/guest
GUEST_CACHE := $(CACHE)/guest
GUEST_PROGRAMS := bin/papers tests/conformance tests/kernel_node lib/papers/papers-broker
RIG_MODULE := $(wildcard tests/guest/rig_*.[ch])
TIDY_SKIP += $(RIG_MODULE)

needs-kernel: guest
guest: $(COMMAND) $(FIRMWARE) $(T)/actor $(T)/papers-other-version $(T)/rounds_node \
	$(addprefix $(GUEST)/,initramfs bridge.mjs register_model.so old_kernel.so 60-papers.rules \
	picotool/picotool $(foreach major,1 2,$(addprefix gpiod$(major)/,$(GUEST_PROGRAMS))))

$(GUEST)/initramfs: tests/guest/build tests/guest/init $(RIG_MODULE) firmware/rp2040/pinmap.h
	echo "  VM  $@" >&2
	tests/guest/build $(@D) "$(GUEST_CACHE)"

$(GUEST)/bridge.mjs: firmware/emulator/src/guest/bridge.ts $(EMU_SOURCES) $(EMU_MODULES)
	echo "  JS  $@" >&2
	$(emu_bundle)

$(GUEST)/%.so: $(BUILD)/obj/tests/guest/%.o
	$(LINK_OBJECTS) -shared -ldl

$(GUEST)/60-papers.rules: $(PORTS)/usb/60-papers.rules.in
	mkdir -p $(@D)
	$(udev_rule) >$@

# Debian 13's picotool, which brings its own C library so that it runs on Debian 12 too.
$(GUEST)/picotool/picotool: tests/guest/picotool
	mk/setup/unpack-debian "$(GUEST_CACHE)/picotool" trixie amd64 picotool \
		'picotool/lib(c6|gcc-s1|stdc\+\+6|usb-1.0-0|udev1|cap2)'
	mkdir -p $(@D)/lib
	cp -P "$(GUEST_CACHE)"/picotool/usr/lib/*/*.so* "$(GUEST_CACHE)/picotool/usr/bin/picotool" $(@D)/lib
	install tests/guest/picotool $@

# Debian 12 has libgpiod 1 and Debian 13 has 2. Each gets a copy of the programs, in which its back
# end comes before the library's own.
$(GUEST)/gpiod%/lib/libgpiod.so:
	mk/setup/unpack-debian "$(GUEST_CACHE)/libgpiod$*" $(if $(filter 1,$*),bookworm,trixie) amd64 \
		libgpiod-dev 'libgpiod-dev/libgpiod[0-9]+'
	mkdir -p $(@D) $(@D)/../include
	cp "$(GUEST_CACHE)"/libgpiod$*/usr/include/gpiod.h $(@D)/../include
	cp -P "$(GUEST_CACHE)"/libgpiod$*/usr/lib/*/libgpiod.so* $(@D)
	touch $@

$(GUEST)/gpiod%/back-end.o: $(PORTS)/gpio/gpiod%.c $(wildcard $(PORTS)/gpio/*.h) \
		$(GUEST)/gpiod%/lib/libgpiod.so
	$(COMPILE) -isystem $(@D)/include -c -o $@ $<

$(GUEST)/gpiod%/output_line.o: $(OUTPUT_LINE) $(OUTPUT_LINE:.c=.h) $(GUEST)/gpiod%/lib/libgpiod.so
	$(COMPILE) -isystem $(@D)/include -DLIBGPIOD=$* -c -o $@ $<

define guest_program
$(GUEST)/gpiod%/$(1): $(GUEST)/gpiod%/back-end.o $(2) $(INTERNAL_LIB)
	$$(LINK) -L$(GUEST)/gpiod$$*/lib -Wl,-rpath,'$$$$ORIGIN/../lib:$$$$ORIGIN/..' -lgpiod
endef
$(eval $(call guest_program,bin/papers,$(GUEST)/gpiod%/output_line.o \
	$(call objects,$(filter-out $(OUTPUT_LINE),$(VARIANT_SOURCES)))))
$(eval $(call guest_program,tests/conformance,$(call folder_objects,driver/conformance)))
$(eval $(call guest_program,tests/kernel_node,$(call test_objects,kernel_node)))
$(eval $(call guest_program,lib/papers/papers-broker,$(call objects,$(BROKER_SOURCES))))

# ---- The camera rig ----

needs-rig: $(ALL) $(BUILD)/chrony $(T)/model_chip.so $(T)/fast_clock.so \
	$(foreach major,1 2,$(GUEST)/gpiod$(major)/bin/papers)

$(T)/model_chip.so: $(call test_objects,model_chip)
$(T)/fast_clock.so: $(call test_objects,fast_clock)
$(T)/model_chip.so $(T)/fast_clock.so:
	$(LINK_OBJECTS) -shared -ldl

# Installing it would replace the machine's own time daemon.
$(BUILD)/chrony:
	mk/setup/unpack-debian "$(CACHE)/chrony" $$(. /etc/os-release && echo $$VERSION_CODENAME) \
		$$(dpkg --print-architecture) chrony 'chrony/lib(gnutls|nettle|hogweed|p11-kit|tasn1|idn2|unistring)[-0-9t]+'
	mkdir -p $(@D)
	ln -sfn "$(CACHE)/chrony" $@

# ---- The Raspberry Pi's two architectures, with every optional library ----

ARM_TRIPLET_arm64 := aarch64-linux-gnu
ARM_TRIPLET_armhf := arm-linux-gnueabihf
ARM_PROGRAMS := lib/libpapers.so bin/papers $(addprefix tests/,conformance afapi_node models_node \
	link_cases engine_cases engine_programs engine_messages midi_files clocks)
ARM_PACKAGES := libgpiod-dev libusb-1.0-0-dev libhidapi-dev 'libgpiod-dev/libgpiod[0-9]+' \
	libusb-1.0-0 libhidapi-hidraw0 'libhidapi-hidraw0/lib(udev1|cap2)' \
	libcsv-dev libcsv3 libjansson-dev libjansson4
# A folder is unpacked once, so its name changes with the list.
ARM_CACHE = $(CACHE)/arm/$(firstword $(shell echo $(ARM_PACKAGES) | cksum))

needs-arm: $(COMMAND) arm-build-arm64 arm-build-armhf $(BUILD)/pi-trees

# Debian 13's own kernel is too old to describe a Pi 5's RP1.
$(BUILD)/pi-trees:
	mk/setup/unpack-debian "$(CACHE)/arm/trees" trixie-backports arm64 \
		'linux-image-arm64/linux-base-[0-9].*-arm64'
	ln -sfn "$(CACHE)"/arm/trees/usr/lib/modules/*/dtb/broadcom $@

arm-build-%: root = $(ARM_CACHE)/$*
arm-build-%: libraries = $(root)/usr/lib/$(ARM_TRIPLET_$*)
arm-build-%: FORCE
	mk/setup/unpack-debian "$(root)" $$(. /etc/os-release && echo $$VERSION_CODENAME) $* \
		$(ARM_PACKAGES)
	mkdir -p $(BUILD)/$*/sysroot
	cp -Lf $$(find "$(root)" -name '*.so*' -xtype f) $(BUILD)/$*/sysroot
	ln -sf libusb-1.0.so.0 $(BUILD)/$*/sysroot/libusb-1.0.so
	PKG_CONFIG_LIBDIR="$(libraries)/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$(root)" \
		$(MAKE) BUILD=$(BUILD)/$* CC=$(ARM_TRIPLET_$*)-gcc AR=$(ARM_TRIPLET_$*)-ar CFLAGS=-O1 \
		LDFLAGS="-L$(BUILD)/$*/sysroot -Wl,-rpath-link,$(BUILD)/$*/sysroot" \
		CPPFLAGS="-idirafter $(root)/usr/include" READERS=yes \
		LIBUSB=yes HIDAPI=yes $(addprefix $(BUILD)/$*/,$(ARM_PROGRAMS))
