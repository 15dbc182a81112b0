# The tests of `papers list`, `doctor`, `monitor` and `flash`.

BRINGUP_TESTS := $(BUILD)/tests/bringup

$(BRINGUP_TESTS)/actor: $(call objects,tests/bringup/actor.c) $(STATIC_LIB)
	$(LINK)

TEST_NEEDS += emulator $(BRINGUP_TESTS)/actor
TESTS += $(wildcard tests/bringup/*.t)
guest: $(BRINGUP_TESTS)/actor
