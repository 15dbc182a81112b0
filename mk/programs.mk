# The `papers` command, the examples, the music and the demo.

COMMAND := $(BUILD)/bin/papers
MUSIC := $(BUILD)/bin/papers-music
EXAMPLES := $(addprefix $(BUILD)/examples/,demo hello pi mandelbrot simd vliw gang)

ALL += $(COMMAND) $(MUSIC) $(EXAMPLES) \
	$(foreach name,cg tickets,$(call mpi_program,$(BUILD)/examples/$(name),examples/$(name).c))

# The command reads results and traces if libcsv and Jansson are present; READERS= leaves that out.
ifeq ($(origin READERS),undefined)
READERS := $(shell $(CC) $(CPPFLAGS) -E -include csv.h -include jansson.h -xc /dev/null \
	>/dev/null 2>&1 && echo yes)
endif
NO_READERS := cli/readers/readers_missing.c
READER_SOURCES := $(filter-out $(NO_READERS),$(wildcard cli/readers/*.c))
COMMAND_SOURCES := $(OUTPUT_LINE) shim/calls.c shim/profile.c $(wildcard libpapers/inspect/*.c) \
	$(filter-out cli/readers/%,$(wildcard cli/*.c cli/*/*.c))

$(COMMAND): $(call objects,$(COMMAND_SOURCES) $(if $(READERS),$(READER_SOURCES),$(NO_READERS))) \
		$(INTERNAL_LIB) $(BUILD)/obj/READERS.setting
	$(LINK) $(if $(READERS),-lcsv -ljansson)

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/%.o $(STATIC_LIB)
	$(LINK)

# The music plays through ALSA if that is present; ALSA= leaves it out.
ifeq ($(origin ALSA),undefined)
ALSA := $(call have,alsa)
endif
ALSA_LIBS := $(if $(ALSA),$(shell pkg-config --libs alsa))

# And with FluidSynth's instruments, which it loads as it starts; FLUIDSYNTH= leaves them out.
ifeq ($(origin FLUIDSYNTH),undefined)
FLUIDSYNTH := $(call have,'fluidsynth >= 2.2 fluidsynth < 3')
endif
FLUID := examples/music/fluid_$(if $(FLUIDSYNTH),library,none).c
$(call objects,examples/music/fluid_library.c): PART_CFLAGS = $(call system_includes,fluidsynth)
MUSIC_SOURCES := $(filter-out examples/music/card_% examples/music/fluid_%, \
	$(wildcard examples/music/*.c)) $(wildcard cli/common/*.c) driver/os/value.c
$(BUILD)/tests/papers-music-none: $(call objects,examples/music/fluid_none.c)
$(BUILD)/tests/clocks: $(call objects,examples/music/tone.c)

$(MUSIC): $(call objects,$(MUSIC_SOURCES) $(FLUID) examples/music/card_$(if $(ALSA),alsa,none).c) \
		$(STATIC_LIB) $(BUILD)/obj/ALSA.setting $(BUILD)/obj/FLUIDSYNTH.setting
	$(LINK) $(ALSA_LIBS)

DEMO_BENCH := $(COMMAND) bench --ops barrier,any,bcast,putget,reduce,fetchadd --bytes 8

# The first thing that a new user runs. It needs a C compiler, and nothing else.
.PHONY: demo
demo: ## watch four processes meet in the virtual box, see its latencies, and hear them play
	$(MAKE) -j$$(nproc) $(COMMAND) $(BUILD)/examples/demo $(MUSIC)
	echo
	$(COMMAND) run -n 4 $(BUILD)/examples/demo
	echo
	$(DEMO_BENCH) -n 4
	cores=$$(nproc); if [ "$$cores" -gt 1 ] && [ "$$cores" -lt 4 ]; then \
		printf '\nThose four took turns on %s cores. With a core each:\n' "$$cores"; \
		$(DEMO_BENCH) -n "$$cores"; fi
	printf "\nFrom Pachelbel's Canon, each note on a random node (any WAV goes in %s/):\n" $(BUILD)
	cd $(BUILD) && bin/papers run -n 4 bin/papers-music --from 32 --to 36

$(BUILD)/tests/punctual: $(call objects,tests/examples/music/punctual.c $(FLUID) \
		$(filter-out %/music.c,$(MUSIC_SOURCES)) examples/music/card_none.c) $(INTERNAL_LIB)
	$(LINK)
