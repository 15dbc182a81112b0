# The box's firmware, and the emulator: one script for Node.js, beside the image that it runs.

USB_VID ?= 0x1209
USB_PID ?= 0x0001
USB_E15 ?= 1
INCLUDES += -DPAPERS_USB_VID=$(USB_VID) -DPAPERS_USB_PID=$(USB_PID)
TIDY_SKIP += firmware/rp2040/%

FIRMWARE_DIR := $(BUILD)/firmware
FIRMWARE := $(FIRMWARE_DIR)/papers.uf2
FIRMWARE_SOURCES := $(wildcard firmware/rp2040/* firmware/engine/* firmware/engine/link/*) \
	include/papers.h

EMU_DIR := $(BUILD)/lib/papers
EMULATOR := $(addprefix $(EMU_DIR)/,emulator.mjs papers.uf2 rp2040js-LICENSE)
EMU_MODULES := firmware/emulator/node_modules/.package-lock.json
EMU_SOURCES := $(shell find firmware/emulator/src -name '*.ts') firmware/rp2040/pinmap.h hw/cables.json
emu_bundle = firmware/emulator/node_modules/.bin/esbuild $< --bundle --platform=node --format=esm \
	--target=node18 --loader:.h=text --log-level=warning --outfile=$@

.PHONY: firmware firmware-image emulator
firmware: ## build the box's image, build/firmware/papers.uf2, and the emulator that runs it
	mk/setup/install-packages firmware
	$(MAKE) emulator

firmware-image: $(FIRMWARE) ## build the image alone, with the tools that are present

emulator: $(EMULATOR)

# Rewritten only when a setting changes.
$(FIRMWARE_DIR)/settings: FORCE
	mkdir -p $(@D)
	echo '$(USB_VID) $(USB_PID) $(USB_E15) $(PICO_SDK_PATH)' >$@.new
	if cmp -s $@.new $@; then rm $@.new; else rm -rf $(@D)/cmake; mv $@.new $@; fi

# The host's flags are not for the cross compiler.
firmware_cmake = env -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS -u MAKEFLAGS cmake $(1) \
	>$(@D)/log 2>&1 || { cat $(@D)/log >&2; exit 1; }

$(FIRMWARE): $(FIRMWARE_SOURCES) $(FIRMWARE_DIR)/settings
	echo "  FW  $@" >&2
	[ -f $(@D)/cmake/Makefile ] || { sdk=$$(mk/setup/pico-sdk path) && \
		$(call firmware_cmake,-S firmware/rp2040 -B $(@D)/cmake -G 'Unix Makefiles' \
		-DPICO_SDK_PATH="$$sdk" -DPAPERS_USB_VID=$(USB_VID) -DPAPERS_USB_PID=$(USB_PID) \
		-DPAPERS_USB_E15=$(USB_E15)); }
	$(call firmware_cmake,--build $(@D)/cmake -j 2 -- -s)
	cp $(@D)/cmake/papers.elf $(@D)/papers.elf
	mk/checks/ram $(@D)/papers.elf >&2
	picotool=$$(mk/setup/pico-sdk picotool) && \
		"$$picotool" uf2 convert --quiet $(@D)/papers.elf $@ --family rp2040

# Node.js from elsewhere than Debian brings its own npm, and conflicts with Debian's.
$(EMU_MODULES): firmware/emulator/package-lock.json
	command -v npm >/dev/null || mk/setup/install-packages node
ifeq ($(filter-out 0,$(NO_INSTALL)),)
	cd firmware/emulator && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
else
	test -f $@ || { echo 'NO_INSTALL is set: run `npm ci` in firmware/emulator' >&2; exit 1; }
endif
	touch $@

$(EMU_DIR)/emulator.mjs: firmware/emulator/src/main.ts $(EMU_SOURCES) $(EMU_MODULES)
	echo "  JS  $@" >&2
	$(emu_bundle)

$(EMU_DIR)/papers.uf2: $(FIRMWARE)
	install -D -m 644 $< $@

$(EMU_DIR)/rp2040js-LICENSE: $(EMU_MODULES)
	install -D -m 644 firmware/emulator/node_modules/rp2040js/LICENSE $@
