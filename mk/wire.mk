# The protocol client and shared cables, and the tests of those and of the engine.

ENGINE_SOURCES := $(wildcard firmware/engine/*.c)
WIRE_CLIENT := $(wildcard driver/wire/*.c)
LIB_SOURCES += $(WIRE_CLIENT) $(filter-out $(BROKER_SOURCES),$(wildcard driver/cable/*.c)) \
	$(ENGINE_SOURCES)

ENGINE_TESTS := $(BUILD)/tests/engine
ENGINE_RIG := tests/engine/cluster.c tests/engine/script.c $(ENGINE_SOURCES) \
	$(addprefix tests/conformance/,call.c model.c suite.c)

$(addprefix $(ENGINE_TESTS)/,programs cases messages quick_add): $(ENGINE_TESTS)/%: \
		$(call objects,tests/engine/%.c $(ENGINE_RIG)) $(INTERNAL_LIB)
	$(LINK) -lm

# These two need the engine built another way, so they compile their sources themselves.
ENGINE_WHOLE := $(ENGINE_RIG) $(WIRE_CLIENT) driver/fault.c \
	$(wildcard firmware/engine/*.h driver/wire/*.h tests/engine/*.h)
ENGINE_FUZZ_RUNS ?= 15000

$(ENGINE_TESTS)/scale: tests/engine/scale.c $(ENGINE_WHOLE) $(STATIC_LIB)
	mkdir -p $(@D)
	$(COMPILE) -DENGINE_RANKS=2048 -o $@ $(filter %.c %.a,$^) $(LIB_LIBS) -lm

$(ENGINE_TESTS)/fuzz: tests/engine/fuzz.c $(ENGINE_WHOLE) $(STATIC_LIB)
	mkdir -p $(@D)
	$(FUZZ_CC) -std=c11 -O1 -g $(INCLUDES) $(WARNINGS) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -Wno-pass-failed -o $@ $(filter %.c %.a,$^) $(LIB_LIBS) -lm

fuzz-engine: ## fuzz the box's engine and the protocol client (ENGINE_FUZZ_RUNS=N)
	tools/setup/install-packages fuzz
	$(MAKE) $(ENGINE_TESTS)/fuzz
	$(ENGINE_TESTS)/fuzz -seed=1 -runs=$(ENGINE_FUZZ_RUNS) -max_len=256 -len_control=20 \
		-timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(ENGINE_TESTS)/

ENGINE_TEST_PROGRAMS := $(addprefix $(BUILD)/asan/tests/engine/,programs cases messages) \
	$(ENGINE_TESTS)/scale $(ENGINE_TESTS)/quick_add
TEST_NEEDS += $(ENGINE_TEST_PROGRAMS)
TESTS += $(ENGINE_TEST_PROGRAMS)
HEAVY_TESTS += fuzz-engine

# On the firmware in the emulator. One conformance run is in `make test`, and CI makes the others.
$(ENGINE_TESTS)/node: $(call objects,tests/engine/node.c) $(INTERNAL_LIB)
	$(LINK)

$(BUILD)/tests/cable-node: $(call objects,$(addprefix tests/cable/,rounds_node.c debugger.c)) $(INTERNAL_LIB)
	$(LINK) -Wl,--wrap=cable_map

guest: $(BUILD)/tests/cable-node

TEST_NEEDS += $(ENGINE_TESTS)/node emulator
TESTS += tests/engine/faults.t tests/engine/combining.t
HEAVY_TESTS += test-emu

test-emu: ## run the conformance suite on the emulator's USB, HID, trees and shared cables
	tools/setup/install-packages test
	$(MAKE) all emulator $(CONFORMANCE) $(ENGINE_TESTS)/node $(BUILD)/tests/cable-node
	$(call prove,tests/cable/locks.t $(wildcard tests/conformance/emu-*.t) tests/engine/cables.t)
