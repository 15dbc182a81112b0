# The linters. `make lint-tidy FILES='a.c b.c'` checks only those.

# A release's headers stay as they were released.
FILES ?= $(shell find . \( -name .git -o -name node_modules -o -path ./build -o \
	-path './tests/compat/0.*' \) -prune -o -type f -print | cut -c3- | sort)
C_FILES = $(filter %.c %.h %.cpp %.hpp,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
LINTS := $(addprefix lint-,layout format shell man python emu tidy cxx gpiod firmware)
# By default the analyzer spends ten times as long on each function, and CI has not the time.
TIDY = clang-tidy --quiet $(1) -- -fno-caret-diagnostics -Xclang -analyzer-config \
	-Xclang max-nodes=20000 $(INCLUDES)

.PHONY: lint format $(LINTS)
lint: ## install the linters, then run them
	mk/setup/install-packages firmware test bench lint
	$(MAKE) -k -j$$(nproc) $(filter-out $(if $(TIDY_LATER),lint-tidy),$(LINTS))

format: ## rewrite the C sources in the project's style
	clang-format -i $(C_FILES)

lint-layout:
	$(HW_PYTHON) mk/checks/layout.py $(FILES)

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-shell:
	awk 'FNR == 1 { if (/^#!.*[ \/](ba)?sh$$/ || FILENAME ~ /\.sh$$/) print FILENAME; nextfile }' \
		$(FILES) | xargs -r shellcheck -x

lint-man:
	mandoc -T lint -W warning $(MAN_PAGES)

lint-python:
	$(if $(PYTHON_FILES),mk/setup/ruff check --quiet $(PYTHON_FILES))
	$(if $(PYTHON_FILES),mk/setup/ruff format --quiet --diff $(PYTHON_FILES))
	$(HW_PYTHON) -m mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy hw/scripts mk/checks \
		mk/record_panel.py tests/examples/music/analyse.py

lint-emu: $(EMU_MODULES)
	cd firmware/emulator && export PATH="$$PWD/node_modules/.bin:$$PATH" && \
		prettier --log-level warn --check src test *.js && tsc && eslint .

lint-tidy:
	printf '%s\n' $(filter-out $(TIDY_SKIP),$(filter %.c,$(FILES))) | xargs -r -P "$$(nproc)" -I{} \
		$(call TIDY,{}) -std=c11 $(TIDY_FLAGS)

lint-cxx:
	$(call TIDY,tests/libpapers/models/shared_cxx.cpp) -std=c++11

lint-gpiod: $(foreach major,1 2,$(GUEST)/gpiod$(major)/lib/libgpiod.so)
	for major in 1 2; do $(call TIDY,$(PORTS)/gpio/gpiod$$major.c) -std=c11 \
		-isystem $(GUEST)/gpiod$$major/include || exit; done
	$(call TIDY,$(OUTPUT_LINE)) -std=c11 -DLIBGPIOD=2 -isystem $(GUEST)/gpiod2/include

lint-firmware: $(FIRMWARE)
	mk/checks/tidy-firmware $(FIRMWARE_DIR)/cmake $(filter firmware/rp2040/%.c,$(FILES))
