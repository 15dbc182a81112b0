# The Raspberry Pi's two architectures: cross-built with all three hardware libraries, and tested
# under qemu-user.

ARM_TRIPLET_arm64 := aarch64-linux-gnu
ARM_TRIPLET_armhf := arm-linux-gnueabihf
ARM_PROGRAMS := lib/libpapers.so bin/papers $(addprefix tests/,conformance afapi models/node \
	link/frames engine/cases engine/programs engine/messages music/midi music/clocks)
ARM_PACKAGES := libgpiod-dev libusb-1.0-0-dev libhidapi-dev 'libgpiod-dev/libgpiod[0-9]+' \
	libusb-1.0-0 libhidapi-hidraw0 'libhidapi-hidraw0/lib(udev1|cap2)' \
	libcsv-dev libcsv3 libjansson-dev libjansson4
# A folder is unpacked once, so its name changes with the list.
ARM_CACHE = $(CACHE)/arm/$(firstword $(shell echo $(ARM_PACKAGES) | cksum))

HEAVY_TESTS += test-arm

test-arm: ## cross-build for aarch64 and armhf, and run the host tests under qemu-user
	tools/setup/install-packages test arm
	$(MAKE) -j$$(nproc) $(BUILD)/bin/papers arm-build-arm64 arm-build-armhf
	$(call prove,tests/arm/aarch64.t tests/arm/armhf.t)

arm-build-%: root = $(ARM_CACHE)/$*
arm-build-%: libraries = $(root)/usr/lib/$(ARM_TRIPLET_$*)
arm-build-%: FORCE
	tools/setup/unpack-debian "$(root)" $$(. /etc/os-release && echo $$VERSION_CODENAME) $* \
		$(ARM_PACKAGES)
	mkdir -p $(BUILD)/$*/sysroot
	cp -Lf $$(find "$(root)" -name '*.so*' -xtype f) $(BUILD)/$*/sysroot
	ln -sf libusb-1.0.so.0 $(BUILD)/$*/sysroot/libusb-1.0.so
	PKG_CONFIG_LIBDIR="$(libraries)/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$(root)" \
		$(MAKE) BUILD=$(BUILD)/$* CC=$(ARM_TRIPLET_$*)-gcc AR=$(ARM_TRIPLET_$*)-ar CFLAGS=-O1 \
		LDFLAGS="-L$(BUILD)/$*/sysroot -Wl,-rpath-link,$(BUILD)/$*/sysroot" \
		CPPFLAGS="-idirafter $(root)/usr/include" READERS=yes \
		LIBUSB=yes HIDAPI=yes $(addprefix $(BUILD)/$*/,$(ARM_PROGRAMS))
