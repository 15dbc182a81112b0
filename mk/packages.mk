# What is handed out, in build/dist: the Debian packages, and a release's files.

PACKING := $(BUILD)
DIST := $(PACKING)/dist
RELEASE := papers-$(VERSION)
NOTICES := $(BUILD)/notices

# The same sources give the same archive.
source_tar = mk/setup/source-files | tar --null -c -T - --transform 's,^,$(RELEASE)/,S' \
	--owner=0 --group=0 --numeric-owner --mode=u+w,go=rX
release_date = $(shell sed -n 's/^ -- .*>  //p; T; q' debian/changelog)
write_checksums = cd $(DIST) && flock . sh -c 'ls | grep -vx SHA256SUMS | xargs sha256sum >SHA256SUMS'

.PHONY: dist dist-files deb deb-native deb-arm64 deb-armhf bench-install test-debian
dist: ## put the source archive, the UF2, a wheel and the boards' files in build/dist
	mk/setup/install-packages firmware packaging hw
	$(MAKE) dist-files

dist-files: hw python $(NOTICES)
	mkdir -p $(DIST)
	find $(DIST) -type f ! -name '*_$(VERSION)_*.deb' -delete
	$(source_tar) --mtime='$(release_date)' -I 'gzip -9n' -f $(DIST)/$(RELEASE).tar.gz
	cp $(FIRMWARE) $(DIST)/$(RELEASE).uf2
	tail -n +1 $(NOTICES)/* | sed 's|$(NOTICES)/||' >$(DIST)/$(RELEASE).uf2-notices.txt
	PAPERS_BUILD=$(BUILD) PYTHONPATH=libpapers/python $(PYTHON) -B -c \
		'import wheel_backend; wheel_backend.build_wheel("$(DIST)")'
	cp $(addprefix $(HW)/,*-gerbers.zip *.csv *-schematic.pdf) $(DIST)
	$(write_checksums)
	ls $(DIST)/*

# The licences of what the image and the emulator hold of other people's.
$(NOTICES): $(EMULATOR)
	sdk=$$(mk/setup/pico-sdk path) && for part in pico-sdk:LICENSE.TXT tinyusb:lib/tinyusb/LICENSE; do \
		file=$$sdk/../../share/doc/$${part%:*}-source/copyright; \
		[ -f "$$file" ] || file=$$sdk/$${part#*:}; \
		install -D -m 644 "$$file" $@/$${part%:*}-LICENSE || exit; done
	cp $(EMU_DIR)/rp2040js-LICENSE $@
	touch $@

# ---- Debian packages. Each architecture is built afresh, in a copy of the source. ----

deb: ## build the Debian packages into build/dist; deb-arm64 and deb-armhf cross-build the main ones
	mk/setup/install-packages firmware packaging
	$(MAKE) deb-native

DEB_TREE = $(PACKING)/$@/$(RELEASE)
copy_source = rm -rf $(PACKING)/$@ && mkdir -p $(DEB_TREE)/build $(DIST) && \
	$(source_tar) --format=posix | tar -x -C $(PACKING)/$@

# $(call build_packages,OPTIONS). Nothing packs the debugging symbols, so none are made.
build_packages = echo "  DEB $(PACKING)/$@/log" >&2; \
	env -C $(DEB_TREE) -u MAKEFLAGS -u MAKELEVEL -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS \
		DEB_CFLAGS_APPEND=-g0 DEB_BUILD_OPTIONS='noautodbgsym nocheck' $(2) \
		dpkg-buildpackage --no-sign --no-pre-clean $(1) >$(PACKING)/$@/log 2>&1 || \
		{ tail -n 30 $(PACKING)/$@/log >&2; exit 1; }; \
	cp $(PACKING)/$@/*.deb $(DIST) && ls $(PACKING)/$@/*.deb | sed 's|.*/|$(DIST)/|' && $(write_checksums)

deb-native: $(EMULATOR) $(NOTICES)
	$(copy_source)
	install -D -m 644 -t $(DEB_TREE)/build/lib/papers $(EMULATOR)
	cp -r $(NOTICES) $(DEB_TREE)/build
	$(if $(OBJECTS_FROM),to=$(DEB_TREE)/build/$$(dpkg --print-architecture) && mkdir $$to && \
		cp -a $(OBJECTS_FROM)/obj $$to)
	$(call build_packages,--build=binary)

# The other architecture's libraries are unpacked, not installed, and this machine's headers serve.
ARM_PACKAGES += 'libasound2-dev/libasound2(t64)?' libncursesw6 libtinfo6

deb-arm64 deb-armhf: root = $(ARM_CACHE)/$*
deb-arm64 deb-armhf: libraries = $(abspath $(PACKING)/$@/libraries)
deb-arm64 deb-armhf: deb-%:
	mk/setup/install-packages packaging arm
	mk/setup/unpack-debian "$(root)" $$(. /etc/os-release && echo $$VERSION_CODENAME) $* $(ARM_PACKAGES)
	$(copy_source)
	mkdir -p "$(libraries)"
	find "$(root)" -name '*.so.*' ! -name '*.so.*.*' -xtype f | while read -r file; do \
		name=$${file##*/} && cp -Lf "$$file" "$(libraries)" && \
		ln -sf $$name "$(libraries)/$${name%.*}" || exit; done
	dpkg-query --control-show libc6-$*-cross shlibs | sed 's/:$* / /' | cat - "$(root)/shlibs" \
		>$(DEB_TREE)/debian/shlibs.local
	$(call build_packages,--build=any --host-arch $* --no-check-builddeps \
		-Pcross$(comma)nopython$(comma)pkg.papers.nompi,\
		CROSS_LIBRARIES="$(libraries):/usr/$(ARM_TRIPLET_$*)/lib" \
		PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include:/usr/include/$$(dpkg-architecture -qDEB_BUILD_MULTIARCH) \
		DEB_LDFLAGS_APPEND="-L$(libraries) -Wl$(comma)-rpath-link$(comma)$(libraries)")

# To save minutes, the native packages take the objects that were tested, which lack Debian's
# hardening flags. So they are kept out of build/dist. The arm64 ones are compiled afresh.
needs-deb: hw python $(ALL) $(NOTICES) arm-build-arm64
	$(MAKE) -o hw -o python PACKING=$(BUILD)/trial OBJECTS_FROM=$(BUILD) deb-native deb-arm64 dist-files

test-deb: ## make the packages and the release, check them, install them, and purge them

bench-install: deb ## as root, time each route from a minimal Debian to a first barrier
	DIST=$(DIST) bench/first-barrier.sh

# ---- The quick tests on another release of Debian ----

SUITE ?= trixie
RUNS ?= 1
DEBIAN_ROOT ?= $(CACHE)/debian-$(SUITE)

test-debian: ## as root, run `make test` RUNS times in a minimal Debian 13 (or SUITE)
	mk/setup/in-debian "$(DEBIAN_ROOT)" $(SUITE) sh -ec 'mk/setup/install-packages test; \
		for run in $$(seq $(RUNS)); do echo "Run $$run of $(RUNS)"; make WERROR=1 test; done'
