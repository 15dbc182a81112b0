# The installed tree. Installing builds only with the C compiler, and fetches nothing.

LIBDIR ?= lib

# $(call absolute,FOLDER,BASE): as it was typed, perhaps with a ~, a last slash or no first one.
absolute = $(shell folder="$(1)"; case $$folder in ("~" | "~/"*) folder=$$HOME$${folder#?};; \
	(/* | "") ;; (*) folder="$(2)/$$folder";; esac; realpath -ms "$$folder/" | sed 's,^/$$,,')
# Each is worked out once, when it is first used.
prefix = $(eval prefix := $$(call absolute,$$(PREFIX),$$(CURDIR)))$(prefix)
libdir = $(eval libdir := $$(call absolute,$$(or $$(LIBDIR),lib),$$(prefix)))$(libdir)
stage = $(eval stage := $$(call absolute,$$(DESTDIR),$$(CURDIR)))$(stage)
DEST = $(stage)$(prefix)
DEST_LIB = $(stage)$(libdir)
way_between = $(shell realpath -m$(if $(stage),s) --relative-to="$(1)" "$(2)")

# No search path is set where the dynamic linker looks by itself.
RPATH ?= $(shell echo "$(libdir)" | grep -Eqx '(/usr)?/lib(32|64|/[^/]*-linux-[^/]*)?' || \
	grep -Fqsx "$(libdir)" /etc/ld.so.conf /etc/ld.so.conf.d/*.conf || echo 1)
has_rpath = $(filter-out 0,$(RPATH))
for_libdir = $(if $(has_rpath),$(1),$(call no_rpath,$(1)))

HEADERS := $(wildcard include/*.h include/*.hpp)
MAN_PAGES := $(wildcard docs/man/*.[1-8])
UDEV_RULE := lib/udev/rules.d/60-papers.rules
RIG_UNIT := lib/systemd/system/papers-rig.service
CMAKE_FILES := papers-config.cmake papers-config-version.cmake
BASH_COMPLETION := share/bash-completion/completions/papers
ZSH_COMPLETION := share/zsh/site-functions/_papers
man_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
udev_rule = sed "s/@VID@/$$(printf %04x $(USB_VID))/; s/@PID@/$$(printf %04x $(USB_PID))/" \
	$(PORTS)/usb/60-papers.rules.in

# hidapi's own pkg-config file leaves out udev.
STATIC_LIBS = $(if $(PORT_PACKAGES),$(shell pkg-config --static --libs $(PORT_PACKAGES))) \
	$(if $(HIDAPI),-ludev) -ldl -lm -pthread

INSTALLED := $(HEADERS) $(foreach page,$(MAN_PAGES),$(call man_path,$(page))) $(UDEV_RULE) $(RIG_UNIT) \
	bin/papers bin/papers-music lib/papers/libdir share/papers/camera-node $(BASH_COMPLETION) \
	$(BASH_COMPLETION)-music $(ZSH_COMPLETION)
INSTALLED_IN_LIBDIR = libpapers.a libpapers.so $(SONAME) libpapers.so.$(VERSION) pkgconfig/papers.pc \
	$(CMAKE_FILES:%=cmake/papers/%) papers/bench-mpich.so papers/bench-openmpi.so \
	$(patsubst $(BUILD)/lib/%,%,$(BROKER) $(TRACE_WRITER) $(SHIM_KIT) $(COST_FILES) $(EMULATOR)) \
	$(patsubst %,libpapers-%.so,mpi openmpi shim-mpich shim-openmpi over-mpich over-openmpi)

# So that `sudo make install` has nothing left to build after `make`.
ALL += $(call no_rpath,$(LOADER) $(SHIMS) $(BENCH_PLUGINS))

# Or else it would look for the broker where it was built.
$(MUSIC): $(call objects,driver/os/archive_folder.c)

# $(call write,FILE) saves what is piped to it.
write = { install -D -m 644 /dev/null "$(1)" && cat >"$(1)"; }
comma := ,
# $(call fill,NAME,TEXT) is sed's option that replaces @NAME@.
fill = -e 's|@$(1)@|$(subst ','\'',$(subst |,\|,$(subst &,\&,$(2))))|'
pc_text = $(subst ',\\',$(subst $() ,\\ ,$(1)))
update_linker_cache = [ -n "$(stage)" ] || [ "$$(id -u)" != 0 ] || PATH=$$PATH:/sbin ldconfig || true

.PHONY: install install-library install-host install-mpi install-emulator uninstall
install: install-host install-mpi install-emulator ## install under PREFIX and LIBDIR (and DESTDIR)
	$(update_linker_cache)
	echo "Installed under $(or $(DEST),/)"
	$(if $(has_rpath)$(stage),,[ "$$(id -u)" = 0 ] || echo 'Now run `sudo ldconfig`.')
	$(call left_out,$(GPIOD),GPIO lines,libgpiod-dev)
	$(call left_out,$(LIBUSB),the box usb,libusb-1.0-0-dev)
	$(call left_out,$(HIDAPI),the box hid,libhidapi-dev)
	$(call left_out,$(READERS),reading results and traces,libcsv-dev libjansson-dev)
	$(call left_out,$(NCURSES),the full-screen monitor,libncurses-dev)
	$(call left_out,$(ALSA),sound cards,libasound2-dev)
	$(call left_out,$(FLUIDSYNTH),General MIDI instruments,libfluidsynth-dev timgm6mb-soundfont)
	$(call left_out,$(filter mpich,$(FOUND_MPIS)),the box mpi and a ready shim for MPICH,libmpich-dev)
	$(call left_out,$(filter openmpi,$(FOUND_MPIS)),the same for Open MPI,libopenmpi-dev)
	$(emulator_is_built) || echo 'Left out: the firmware and its emulator. Run `make firmware`,' \
		'which fetches a cross compiler and npm packages, and install again.'
	echo 'Left out: the Python package. Run `pip install .`.'

left_out = $(if $(1),,echo 'Left out: $(2). Run `sudo apt install $(if $(shell command -v pkg-config),,pkgconf )$(3)`, and install again.')

install-library: $(STATIC_LIB) $(SHARED_LIB)
	install -D -m 755 -t "$(DEST_LIB)/papers" $(BROKER) $(TRACE_WRITER)
	install -D -m 644 -t "$(DEST)/include" $(HEADERS)
	install -m 644 $(STATIC_LIB) $(SHARED_LIB).$(VERSION) "$(DEST_LIB)"
	$(call record_folder,$(DEST_LIB)/libpapers.a,$(libdir))
	cp -Pf $(SHARED_LIB) $(BUILD)/lib/$(SONAME) "$(DEST_LIB)"
	sed $(call fill,PREFIX,$(call pc_text,$(prefix))) $(call fill,VERSION,$(VERSION)) \
		$(call fill,LIBDIR,$(call pc_text,$(subst <,,$(subst <$(prefix)/,$${prefix}/,<$(libdir))))) \
		$(call fill,RPATH,$(if $(has_rpath), -Wl$(comma)-rpath$(comma)$${libdir})) \
		$(call fill,LIBS,$(strip $(STATIC_LIBS))) libpapers/papers.pc.in | \
		$(call write,$(DEST_LIB)/pkgconfig/papers.pc)
	for name in $(CMAKE_FILES); do \
		sed $(call fill,VERSION,$(VERSION)) $(call fill,SONAME,$(SONAME)) \
			$(call fill,INCLUDEDIR,$(call way_between,$(libdir),$(prefix)/include)) \
			libpapers/cmake/$$name.in | $(call write,$(DEST_LIB)/cmake/papers/$$name) || exit; \
	done

install-host: install-library $(COMMAND) $(MUSIC)
	install -D -m 755 -t "$(DEST)/bin" $(COMMAND) $(MUSIC)
	install -D -m 644 -t "$(DEST_LIB)/papers/costs" $(COST_FILES)
	rm -f "$(DEST)/lib/papers/libdir"
	[ "$(libdir)" = "$(prefix)/lib" ] || { install -d "$(DEST)/lib/papers" && \
		ln -s "$(call way_between,$(prefix)/lib/papers,$(libdir))" "$(DEST)/lib/papers/libdir"; }
	$(udev_rule) | $(call write,$(DEST)/$(UDEV_RULE))
	install -D -m 755 -t "$(DEST)/share/papers" examples/rig/camera-node
	sed 's|^ExecStart=[^ ]*|ExecStart=@NODE@|' examples/rig/papers-rig.service | \
		sed $(call fill,NODE,"$(prefix)/share/papers/camera-node") | $(call write,$(DEST)/$(RIG_UNIT))
	cat cli/completion/candidates.sh cli/completion/bash.sh | $(call write,$(DEST)/$(BASH_COMPLETION))
	ln -sf papers "$(DEST)/$(BASH_COMPLETION)-music"
	echo '#compdef papers papers-music' | cat - cli/completion/candidates.sh cli/completion/papers.zsh | \
		$(call write,$(DEST)/$(ZSH_COMPLETION))
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(DEST)/$(call man_path,$(page))" &&) true

install-mpi: install-host $(call both_ways,$(LOADER) $(SHIMS) $(BENCH_PLUGINS)) $(MPIBOX_PLUGINS)
	install -m 644 -t "$(DEST_LIB)" $(call for_libdir,$(LOADER) $(SHIMS)) $(MPIBOX_PLUGINS)
	install -m 644 -t "$(DEST_LIB)/papers" $(call for_libdir,$(BENCH_PLUGINS)) $(filter %.tar,$(SHIM_KIT))
	install -m 755 -t "$(DEST_LIB)/papers" $(filter-out %.tar,$(SHIM_KIT))
	ln -sf libpapers-mpi.so "$(DEST_LIB)/libpapers-openmpi.so"

# An image that is older than its sources may speak another protocol.
emulator_is_built = { ls $(EMULATOR) >/dev/null 2>&1 && [ -z "$$(find $(FIRMWARE_SOURCES) \
	-type f -newer $(EMU_DIR)/papers.uf2; find $(EMU_SOURCES) -newer $(EMU_DIR)/emulator.mjs)" ]; }

install-emulator: install-host
	! $(emulator_is_built) || install -D -m 644 -t "$(DEST_LIB)/papers" $(EMULATOR)

uninstall: ## remove what install put there, given the same PREFIX, LIBDIR and DESTDIR
	for path in $(INSTALLED); do rm -f "$(DEST)/$$path" || exit; done
	for path in $(INSTALLED_IN_LIBDIR); do rm -f "$(DEST_LIB)/$$path" || exit; done
	rmdir "$(DEST_LIB)/papers/costs" "$(DEST_LIB)/papers" "$(DEST_LIB)/cmake/papers" \
		"$(DEST)/lib/papers" "$(DEST)/share/papers" 2>/dev/null || true
	$(update_linker_cache)
