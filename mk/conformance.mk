# The conformance suite. A driver's tests need $(CONFORMANCE), and call tests/conformance/run.

CONFORMANCE := $(BUILD)/tests/conformance
CONFORMANCE_OBJECTS := $(call objects,$(wildcard tests/conformance/*.c))

$(CONFORMANCE): $(CONFORMANCE_OBJECTS) $(STATIC_LIB)
	$(LINK)

TEST_NEEDS += $(CONFORMANCE) $(BUILD)/asan/tests/conformance
TESTS += $(wildcard tests/conformance/shm*.t)

# Random programs that fail, which must end alike on every box.
RECOVERY := $(BUILD)/tests/recovery
SUITE_HELPERS := $(addprefix tests/conformance/,call.c model.c suite.c)

$(RECOVERY)/scenario: private PART_LIBS := -Wl,--wrap=driver_find
$(RECOVERY)/scenario: $(call objects,$(SUITE_HELPERS) \
		$(addprefix tests/recovery/,scenario.c episodes.c hosted_driver.c)) $(INTERNAL_LIB)
	$(LINK) -lm

$(RECOVERY)/hosted: $(call objects,$(SUITE_HELPERS) tests/recovery/hosted.c \
		tests/engine/cluster.c tests/engine/script.c) $(INTERNAL_LIB)
	$(LINK) -lm

TEST_NEEDS += $(RECOVERY)/scenario $(RECOVERY)/hosted emulator
TESTS += tests/recovery/scenarios.t
