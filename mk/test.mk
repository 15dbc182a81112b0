# The test runner, and the programs that the quick tests use.
#
# A test is a file tests/.../NAME.t that prints TAP. It is in the suite "quick" unless it has a line
# "# suite: NAME". A suite needs the packages of mk/setup/packages/NAME.txt, and the target needs-NAME.

EVERY_TEST := $(sort $(shell find tests -name '*.t'))
HEAVY_TESTS := $(shell grep -l '^. suite: ' $(EVERY_TEST))
suite = $(shell grep -lx '. suite: $(1)' $(EVERY_TEST))

TESTS ?= $(filter-out $(HEAVY_TESTS),$(EVERY_TEST))
SUITES = $(if $(filter-out $(HEAVY_TESTS),$(TESTS)),quick) \
	$(sort $(shell sed -n 's/^. suite: //p' $(TESTS) </dev/null))

# The longest go first, so that the others run beside them.
by_time_limit = $(shell for test in $(1); do echo "$$(sed -n 's/^. limit: //p' $$test) $$test"; done | \
	sort -srn | sed 's/.* //')

.PHONY: test run-tests needs-quick
# Each step is a make of its own, so that it sees the packages that the first one installed.
test: ## install what the quick tests lack, then run them; TESTS=tests/.../NAME.t runs any one test
	mk/setup/install-packages firmware test $(SUITES)
	$(MAKE) -j$$(nproc) $(SUITES:%=needs-%)
	$(MAKE) run-tests

run-tests: ## run TESTS again, with nothing installed or built
	BUILD=$(BUILD) CC="$(CC)" prove --timer -j2 --exec tests/run-limited $(call by_time_limit,$(TESTS))

# ---- Sanitizer builds ----

ASAN_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
ifeq ($(SANITIZE),)
# The lock keeps two of these makes out of one folder.
sanitized = mkdir -p $(BUILD)/$(1) && \
	flock $(BUILD)/$(1) $(MAKE) BUILD=$(BUILD)/$(1) SANITIZE="$(2)" CFLAGS="-O1 -g" $@

$(BUILD)/asan/%: FORCE
	+$(call sanitized,asan,$(ASAN_FLAGS))

$(BUILD)/tsan/%: FORCE
	+$(call sanitized,tsan,-fsanitize=thread)
endif

# ---- The tests' programs: build/tests/NAME has its main() in the one NAME.c under tests/ ----

T := $(BUILD)/tests
TEST_SOURCES := $(shell find tests -name '*.c')
test_sources = $(foreach name,$(1),$(filter %/$(name).c,$(TEST_SOURCES)))
test_objects = $(call objects,$(call test_sources,$(1)))
folder_objects = $(call objects,$(wildcard tests/$(1)/*.c))
wrap = $(1:%=-Wl,--wrap=%)

# These are clients of the library, and those reach inside it.
CLIENTS := conformance afapi_node models_node shm_node shm_costs shm_corners ordering mpibox_node \
	interrupted forking trace_node overlap stuck actor soak clock_node clock_samples kernel_node
INSIDERS := scenario hosted engine_programs engine_cases engine_messages engine_node \
	rounds_node noisy_calls link_cases check_odds faulted_node emu_node emu_usb count_cores typed_values \
	midi_files clocks listen lock_priority simulated_readings survey_cases blinking counted_node

$(foreach name,$(CLIENTS),$(eval $(T)/$(name): $(call test_objects,$(name)) $(STATIC_LIB)))
$(foreach name,$(INSIDERS),$(eval $(T)/$(name): $(call test_objects,$(name)) $(INTERNAL_LIB)))
$(addprefix $(T)/,$(CLIENTS) $(INSIDERS)):
	$(LINK)

SUITE_HELPERS := $(call test_sources,checked_call model suite)
ENGINE_RIG := $(call test_sources,cluster script) $(SUITE_HELPERS)
LINK_RIG := $(call test_sources,pio_model noisy_cable wired_cluster) \
	firmware/engine/link/responder.c $(ENGINE_RIG)
MIDI_READER := $(addprefix examples/music/,midi.c keyboard.c score.c)

$(T)/conformance: $(call folder_objects,driver/conformance)
$(T)/afapi_node: $(call folder_objects,libpapers/afapi)
$(T)/models_node: $(call folder_objects,libpapers/models)
$(T)/scenario: $(call test_objects,episodes hosted_driver) $(call objects,$(SUITE_HELPERS))
$(addprefix $(T)/,hosted engine_programs engine_cases engine_messages): \
	$(call objects,$(ENGINE_RIG))
$(addprefix $(T)/,noisy_calls link_cases check_odds): $(call objects,$(LINK_RIG))
$(T)/faulted_node $(T)/engine_node: $(call test_objects,link_rig)
$(T)/rounds_node: $(call test_objects,debugger)
$(T)/survey_cases: $(call objects,libpapers/inspect/wire_survey.c)
$(T)/midi_files: $(call objects,$(MIDI_READER))
$(T)/clocks: $(call objects,$(addprefix examples/music/,score.c stream.c synth.c timebase.c))

$(T)/scenario: private PART_LIBS := $(call wrap,driver_find)
$(T)/counted_node: private PART_LIBS := $(call wrap,emu_port_open)
$(T)/rounds_node: private PART_LIBS := $(call wrap,cable_map)
$(T)/ordering: private PART_LIBS := $(call wrap,mmap64 munmap fcntl64)
$(T)/shm_costs: private PART_LIBS := \
	$(call wrap,malloc calloc realloc aligned_alloc posix_memalign sched_yield syscall)

# For programs that need the engine built another way, and so compile it themselves.
ENGINE_WHOLE := $(ENGINE_RIG) $(ENGINE_SOURCES) $(CLIENT_SOURCES) driver/fault.c $(STATIC_LIB) \
	$(wildcard firmware/engine/*.h driver/box/client/*.h tests/firmware/engine/*.h)
with_ranks = mkdir -p $(@D) && $(COMPILE) -DENGINE_RANKS=$(1) -o $@ $(filter %.c,$^) \
	$(filter %.a,$^) $(LIB_LIBS) -lm

$(T)/engine_scale: $(call test_sources,engine_scale) $(ENGINE_WHOLE)
	$(call with_ranks,2048)

$(T)/shared_cxx: tests/libpapers/models/shared_cxx.cpp $(HEADERS) $(SHARED_LIB)
	mkdir -p $(@D)
	$(CXX) -std=c++11 -Iinclude -Wall -Wextra -Wshadow -Werror $(SANITIZE) $(CFLAGS) -o $@ $< \
		-L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lpapers

$(T)/emulator.mjs: firmware/emulator/test/all.ts $(wildcard firmware/emulator/test/*) \
		$(EMU_SOURCES) $(EMU_MODULES)
	$(emu_bundle)

# ---- Variants of the commands. Their own objects come first, so the library's are left out. ----

VARIANT_SOURCES := $(COMMAND_SOURCES) $(NO_READERS)
VARIANTS := $(addprefix $(T)/papers-,no-readers no-hardware rigged other-version music-none)
VERSIONED := $(addprefix driver/box/,broker/cable.c broker/broker_socket.c link/link.c \
	ports/usb/boxes.c client/session.c) firmware/engine/joining.c \
	firmware/engine/link/initiator.c $(addprefix libpapers/inspect/,examine_box.c reflash.c targets.c)

$(addprefix $(T)/papers-,no-readers no-hardware rigged): $(call objects,$(VARIANT_SOURCES))
$(T)/papers-no-hardware: $(call objects,$(filter %_none.c,$(EVERY_BACK_END)))
$(T)/papers-rigged: $(call test_objects,rigged)
$(T)/papers-rigged: private PART_LIBS := \
	$(call wrap,$(addprefix papers_,time barrier putget putget_post test scan reduce fetch_add))
$(T)/papers-other-version: $(VERSIONED:%.c=$(BUILD)/obj/other-version/%.o) \
	$(call objects,$(filter-out $(VERSIONED),$(VARIANT_SOURCES)))
$(T)/papers-music-none: $(call objects,$(MUSIC_SOURCES) examples/music/card_none.c)
$(VARIANTS): $(INTERNAL_LIB)
	$(LINK)

$(BUILD)/obj/other-version/%.o: %.c $(BUILD)/obj/%.o tests/cli/bringup/other_version.h
	mkdir -p $(@D)
	$(COMPILE) -include tests/cli/bringup/other_version.h -c -o $@ $<

$(T)/model_card.so: $(call test_objects,model_card) $(call objects,examples/music/timebase.c)
	$(LINK_OBJECTS) -shared $(ALSA_LIBS) -lm

# ---- MPI programs ----

WITH_LIBPAPERS := -Wl,-rpath,'$$$$ORIGIN/../lib' $(SHARED_LIB)
MPI_TESTS := $(T)/yield.so \
	$(call mpi_program,$(T)/shim_cases,$(wildcard tests/shim/cases/*.c)) \
	$(call mpi_program,$(T)/both,$(call test_sources,both),$(LOADER),$(LOADER) $(WITH_LIBPAPERS)) \
	$(call mpi_program,$(T)/hybrid,$(call test_sources,hybrid),$(SHARED_LIB),$(WITH_LIBPAPERS)) \
	$(call mpi_program,$(T)/unthreaded,$(call test_sources,unthreaded clock_node),$(SHARED_LIB),$(WITH_LIBPAPERS)) \
	$(call mpi_program,$(T)/stuck_mpi,$(call test_sources,stuck_mpi)) \
	$(foreach mpi,$(FOUND_MPIS),$(patsubst %,$(T)/fortran%-$(mpi),77 90 2008))

$(T)/fortran%: mpi = $(lastword $(subst -, ,$*))
$(T)/fortran%: tests/shim/bindings.F90
	mkdir -p $(@D)
	mpif90.$(mpi) -DBINDING=$(firstword $(subst -, ,$*)) -w \
		-DFOR_$(mpi)_$$(pkg-config --modversion $(MPI_PACKAGE_$(mpi)) | cut -d. -f1) \
		-ffree-line-length-none -fallow-argument-mismatch -o $@ $<

$(T)/yield.so: $(call test_objects,yield)
	$(LINK_OBJECTS) -shared -ldl

ASAN_PROGRAMS := conformance afapi_node engine_programs engine_cases engine_messages

needs-quick: $(ALL) emulator $(VARIANTS) $(MPI_TESTS) $(if $(ALSA),$(T)/model_card.so) \
	$(addprefix $(T)/,$(filter-out ordering engine_programs engine_cases engine_messages,\
		$(CLIENTS) $(INSIDERS)) engine_scale shared_cxx emulator.mjs) $(BUILD)/bench/link_speed \
	$(ASAN_PROGRAMS:%=$(BUILD)/asan/tests/%) $(BUILD)/tsan/tests/ordering
