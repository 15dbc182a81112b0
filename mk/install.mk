# The installed tree.

DEST = $(DESTDIR)$(PREFIX)
HEADERS := $(wildcard include/*.h include/*.hpp)
MAN_PAGES := $(wildcard docs/man/*.[1-8])
UDEV_RULE := lib/udev/rules.d/60-papers.rules
man_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
udev_rule = sed "s/@VID@/$$(printf %04x $(USB_VID))/; s/@PID@/$$(printf %04x $(USB_PID))/" \
	$(PORTS)/usb/60-papers.rules.in

INSTALLED := $(HEADERS) $(foreach page,$(MAN_PAGES),$(call man_path,$(page))) $(UDEV_RULE) \
	bin/papers bin/papers-music \
	$(addprefix lib/,libpapers.a libpapers.so $(SONAME) libpapers.so.$(VERSION) pkgconfig/papers.pc papers) \
	$(patsubst %,lib/libpapers-%.so,mpi openmpi shim-mpich shim-openmpi over-mpich over-openmpi)

.PHONY: install install-host install-mpi install-emulator uninstall
install: install-host install-mpi install-emulator ## build, and install under PREFIX (and DESTDIR)
	if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig 2>/dev/null || true; fi
	echo "Installed under $(DEST)"

install-host: $(ALL)
	install -D -m 755 -t "$(DEST)/bin" $(COMMAND) $(MUSIC)
	install -D -m 755 -t "$(DEST)/lib/papers" $(BROKER) $(TRACE_WRITER)
	install -D -m 644 -t "$(DEST)/include" $(HEADERS)
	install -m 644 $(STATIC_LIB) $(SHARED_LIB).$(VERSION) "$(DEST)/lib"
	$(call record_folder,$(DEST)/lib/libpapers.a,$(PREFIX)/lib)
	cp -Pf $(SHARED_LIB) $(BUILD)/lib/$(SONAME) "$(DEST)/lib"
	install -d "$(DEST)/lib/pkgconfig" "$(DEST)/$(dir $(UDEV_RULE))"
	{ printf 'prefix=%s\n' "$(PREFIX)" | sed 's/ /\\ /g'; \
		sed 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(LIB_LIBS)|' libpapers/papers.pc.in; } \
		>"$(DEST)/lib/pkgconfig/papers.pc"
	$(udev_rule) >"$(DEST)/$(UDEV_RULE)"
	chmod 644 "$(DEST)/$(UDEV_RULE)"
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(DEST)/$(call man_path,$(page))" &&) true

install-mpi: install-host
	install -m 644 -t "$(DEST)/lib" $(LOADER) $(SHIMS) $(MPIBOX_PLUGINS)
	install -m 644 -t "$(DEST)/lib/papers" $(BENCH_PLUGINS) $(filter %.tar,$(SHIM_KIT))
	install -m 755 -t "$(DEST)/lib/papers" $(filter-out %.tar,$(SHIM_KIT))
	install -D -m 644 -t "$(DEST)/lib/papers/costs" $(COST_FILES)
	ln -sf libpapers-mpi.so "$(DEST)/lib/libpapers-openmpi.so"

# An optional part: it is built here only if its tools are present, and may be left out.
can_build_emulator = [ -f $(EMU_DIR)/emulator.mjs ] || { [ "$(filter-out 0,$(NO_INSTALL))" = "" ] && \
	command -v arm-none-eabi-gcc && command -v cmake && command -v npm; } >/dev/null

install-emulator: install-host
	if { $(can_build_emulator); } && $(MAKE) emulator; then \
		install -D -m 644 -t "$(DEST)/lib/papers" $(EMULATOR); \
	else \
		echo 'Leaving out the firmware and its emulator: `make firmware` builds them.'; \
	fi

uninstall: ## remove what install put under PREFIX
	for path in $(INSTALLED); do rm -rf "$(DEST)/$$path"; done
