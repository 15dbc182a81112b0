# `make help` lists the targets. The rules are in mk/, and each file there appends to these:
#
#   ALL                     files that `make` builds
#   TIDY_FLAGS, TIDY_SKIP   clang-tidy's extra compiler flags, and patterns it cannot compile
#
# Any X.c compiles to $(BUILD)/obj/X.o, and `$(LINK)` links a program from its prerequisites.
# `make build/asan/FILE` and `make build/tsan/FILE` build build/FILE with sanitizers.

ALL :=
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^.define PAPERS_VERSION "\(.*\)"/\1/p' include/papers.h)
CACHE := $(or $(PAPERS_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/papers)

INCLUDES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Ifirmware -I.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(CI)$(WERROR),-Werror)
COMPILE = $(CC) -std=c11 -fPIC -pthread -ffp-contract=off -fno-semantic-interposition \
	$(INCLUDES) $(WARNINGS) $(SANITIZE) $(CPPFLAGS) $(CFLAGS) $(PART_CFLAGS)
LINK_OBJECTS = mkdir -p $(@D) && $(CC) -pthread $(SANITIZE) $(CFLAGS) $(LDFLAGS) -o $@ \
	$(filter %.o,$^)
LINK = $(LINK_OBJECTS) $(filter %.a,$^) $(LIB_LIBS) $(PART_LIBS) -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
have = $(shell pkg-config --exists $(1) 2>/dev/null && echo yes)
# What finds libpapers by $(call rpath,/WAY) is also linked without, for the system's own folders.
no_rpath = $(1:$(BUILD)/%=$(BUILD)/no-rpath/%)
both_ways = $(1) $(call no_rpath,$(1))
rpath = $(if $(filter $(BUILD)/no-rpath/%,$@),,-Xlinker -rpath='$$ORIGIN$(1)')
system_includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory
ifndef V
.SILENT:
endif

include $(patsubst %,mk/%.mk,library firmware mpi programs python install test heavy bench hw packages lint)

.PHONY: all clean help FORCE
all: $(ALL) ## build the host side, with each optional part whose library is present

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list the targets
	sed -n 's/^\([a-z-]*\):.*## /\1 /p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		while read -r target text; do printf '  %-17s %s\n' "$$target" "$$text"; done
	echo 'Settings: PREFIX, LIBDIR, DESTDIR, CC, CFLAGS, V=1 (show commands), NO_INSTALL=1 (never run apt or npm)'

$(BUILD)/obj/%.o: %.c
	echo "  CC  $<" >&2
	mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# NAME.setting is touched when the variable NAME changes, as when a library comes or goes.
$(BUILD)/obj/%.setting: FORCE
	mkdir -p $(@D)
	test -f $@ && test "$$(cat $@)" = "$($*)" || echo "$($*)" >$@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
