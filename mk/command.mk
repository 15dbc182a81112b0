# The `papers` command.

COMMAND := $(BUILD)/bin/papers

# It reads results and traces if libcsv and Jansson are present (READERS= leaves that out). The
# tests' variants of the command, which link COMMAND_SOURCES, do without.
ifeq ($(origin READERS),undefined)
READERS := $(shell $(CC) $(CPPFLAGS) -E -include csv.h -include jansson.h -xc /dev/null \
	>/dev/null 2>&1 && echo yes)
endif
NO_READERS := tools/papers/readers/readers_missing.c
READER_SOURCES := $(filter-out $(NO_READERS),$(wildcard tools/papers/readers/*.c))

COMMAND_SOURCES += $(filter-out $(READER_SOURCES),$(wildcard tools/papers/*.c tools/papers/*/*.c)) \
	$(wildcard driver/inspect/*.c) \
	tools/replacement/replacement.c libpapers/mpi/calls.c libpapers/mpi/profile.c

ALL += $(COMMAND)
INSTALLS += install-command
INSTALLED += bin/papers
TEST_NEEDS += $(BUILD)/tests/papers-no-readers $(BUILD)/tests/typed-values.t
TESTS += $(wildcard tests/command/*.t) $(BUILD)/tests/typed-values.t
SHIM_CONDA_TESTS += tests/command/beside-mpi.t

$(COMMAND): $(call objects,$(filter-out $(NO_READERS),$(COMMAND_SOURCES)) \
		$(if $(READERS),$(READER_SOURCES),$(NO_READERS))) $(INTERNAL_LIB) $(BUILD)/obj/READERS.setting
	$(LINK) $(if $(READERS),-lcsv -ljansson) -lm

# NAME.setting is touched when the variable NAME changes, as when a library comes or goes.
$(BUILD)/obj/%.setting: FORCE
	mkdir -p $(@D)
	test -f $@ && test "$$(cat $@)" = "$($*)" || echo "$($*)" >$@

$(BUILD)/tests/papers-no-readers: $(call objects,$(COMMAND_SOURCES)) $(INTERNAL_LIB)
	$(LINK) -lm

$(BUILD)/tests/typed-values.t: $(call objects,tests/command/typed_values.c libpapers/text/value.c)
	$(LINK)

install-command:
	install -D -m 755 $(COMMAND) "$(DEST)/bin/papers"
