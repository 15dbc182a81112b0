# The installed tree.

HEADERS := $(wildcard include/*.h include/*.hpp)
MAN_PAGES := $(wildcard docs/man/*.[1-8])
man_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

INSTALLED += $(HEADERS) $(foreach page,$(MAN_PAGES),$(call man_path,$(page))) \
	$(addprefix lib/,libpapers.a libpapers.so $(SONAME) libpapers.so.$(VERSION) pkgconfig/papers.pc) \
	lib/papers/papers-broker

.PHONY: install install-library uninstall $(INSTALLS)
install: all install-library $(INSTALLS) ## build, and install under PREFIX (and DESTDIR)
	if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig 2>/dev/null || true; fi
	echo "Installed under $(DEST)"

$(INSTALLS): all

install-library: all
	install -d "$(DEST)/include" "$(DEST)/lib/pkgconfig"
	install -m 644 $(HEADERS) "$(DEST)/include"
	install -m 644 $(STATIC_LIB) $(SHARED_LIB).$(VERSION) "$(DEST)/lib"
	$(call record_folder,$(DEST)/lib/libpapers.a,$(PREFIX)/lib)
	install -D -m 755 $(BROKER) "$(DEST)/lib/papers/papers-broker"
	cp -Pf $(SHARED_LIB) $(BUILD)/lib/$(SONAME) "$(DEST)/lib"
	{ printf 'prefix=%s\n' "$(PREFIX)" | sed 's/ /\\ /g'; \
		sed 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(LIB_LIBS)|' libpapers/papers.pc.in; } \
		>"$(DEST)/lib/pkgconfig/papers.pc"
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(DEST)/$(call man_path,$(page))" &&) true

uninstall: ## remove what install put under PREFIX
	for path in $(INSTALLED); do rm -rf "$(DEST)/$$path"; done
