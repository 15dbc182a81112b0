# The `papers` command.

COMMAND := $(BUILD)/bin/papers
COMMAND_SOURCES += $(wildcard tools/papers/*.c tools/papers/*/*.c) \
	libpapers/mpi/calls.c libpapers/mpi/profile.c

ALL += $(COMMAND)
INSTALLS += install-command
INSTALLED += bin/papers
TEST_NEEDS += $(BUILD)/tests/typed-values.t
TESTS += $(wildcard tests/command/*.t) $(BUILD)/tests/typed-values.t

$(COMMAND): $(call objects,$(COMMAND_SOURCES)) $(INTERNAL_LIB)
	$(LINK) -lm

$(BUILD)/tests/typed-values.t: $(call objects,tests/command/typed_values.c libpapers/text/value.c)
	$(LINK)

install-command:
	install -D -m 755 $(COMMAND) "$(DEST)/bin/papers"
