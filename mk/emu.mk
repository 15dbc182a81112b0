# The emulator: one script for Node.js, beside the library and the image that it runs.

LIB_SOURCES += $(wildcard driver/access/emu_*.c) driver/usb/usb_transport.c
LIB_LIBS += -ldl

EMU_DIR := $(BUILD)/lib/papers
EMULATOR := $(addprefix $(EMU_DIR)/,emulator.mjs papers.uf2 rp2040js-LICENSE)
EMU_MODULES := tools/emu/node_modules/.package-lock.json
EMU_SOURCES := $(wildcard tools/emu/src/*.ts tools/emu/src/*/*.ts tools/emu/src/*/*/*.ts) firmware/rp2040/pinmap.h
EMU_TOOLS := tools/emu/node_modules/.bin
emu_bundle = $(EMU_TOOLS)/esbuild $< --bundle --platform=node --format=esm --target=node18 \
	--loader:.h=text --log-level=warning --outfile=$@

.PHONY: emulator
emulator: $(EMULATOR)

# Node.js from elsewhere than Debian brings its own npm, and conflicts with Debian's.
$(EMU_MODULES): tools/emu/package-lock.json
	command -v npm >/dev/null || tools/setup/install-packages node
ifeq ($(filter-out 0,$(NO_INSTALL)),)
	cd tools/emu && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
else
	test -f $@ || { echo 'NO_INSTALL is set: run `npm ci` in tools/emu' >&2; exit 1; }
endif
	touch $@

$(EMU_DIR)/emulator.mjs: tools/emu/src/main.ts $(EMU_SOURCES) $(EMU_MODULES)
	echo "  JS  $@" >&2
	$(emu_bundle)

$(EMU_DIR)/papers.uf2: $(BUILD)/firmware/papers.uf2
	install -D -m 644 $< $@

$(EMU_DIR)/rp2040js-LICENSE: $(EMU_MODULES)
	install -D -m 644 tools/emu/node_modules/rp2040js/LICENSE $@

INSTALLS += install-emulator
INSTALLED += lib/papers

# An optional part: it is built here only if its tools are present, and may be left out.
can_build_emulator = [ -f $(EMU_DIR)/emulator.mjs ] || { [ "$(filter-out 0,$(NO_INSTALL))" = "" ] && \
	command -v arm-none-eabi-gcc && command -v cmake && command -v npm; } >/dev/null

install-emulator:
	if { $(can_build_emulator); } && $(MAKE) emulator; then \
		install -d "$(DEST)/lib/papers" && install -m 644 $(EMULATOR) "$(DEST)/lib/papers"; \
	else \
		echo 'Leaving out the firmware and its emulator: `make firmware` builds them.'; \
	fi

$(BUILD)/tests/emulator.mjs: tools/emu/test/all.ts $(wildcard tools/emu/test/*) $(EMU_SOURCES) \
		$(EMU_MODULES)
	$(emu_bundle)

$(BUILD)/tests/emu-%: $(BUILD)/obj/tests/emu/%.o $(INTERNAL_LIB)
	$(LINK)

TEST_NEEDS += emulator $(BUILD)/tests/emulator.mjs \
	$(patsubst tests/emu/%.c,$(BUILD)/tests/emu-%,$(wildcard tests/emu/*.c))
TESTS += $(wildcard tests/emu/*.t)

LINTS += lint-emu
lint-emu: $(EMU_MODULES)
	cd tools/emu && export PATH="$$PWD/node_modules/.bin:$$PATH" && \
		prettier --log-level warn --check src test *.js && tsc && eslint .

BENCHES += bench-usb
bench-usb: all emulator $(BUILD)/tests/emu-usb
	BUILD=$(BUILD) bench/usb.sh
