# The `papers` command, the examples, the music and the demo.

COMMAND := $(BUILD)/bin/papers
MUSIC := $(BUILD)/bin/papers-music
EXAMPLES := $(addprefix $(BUILD)/examples/,demo late hello pi mandelbrot simd vliw gang)

ALL += $(COMMAND) $(MUSIC) $(EXAMPLES) \
	$(foreach name,cg tickets,$(call mpi_program,$(BUILD)/examples/$(name),examples/$(name).c))

# The command reads results and traces if libcsv and Jansson are present; READERS= leaves that out.
ifeq ($(origin READERS),undefined)
READERS := $(shell $(CC) $(CPPFLAGS) -E -include csv.h -include jansson.h -xc /dev/null \
	>/dev/null 2>&1 && echo yes)
endif

# The monitor has a full screen if ncurses is present; NCURSES= leaves that out.
ifeq ($(origin NCURSES),undefined)
NCURSES := $(call have,ncursesw)
endif
CURSES_SCREEN := cli/bringup/screen_curses.c
SCREEN := cli/bringup/screen_$(if $(NCURSES),curses,none).c
$(call objects,$(CURSES_SCREEN)): PART_CFLAGS = $(call system_includes,ncursesw)

NO_READERS := cli/readers/readers_missing.c
READER_SOURCES := $(filter-out $(NO_READERS),$(wildcard cli/readers/*.c))
COMMAND_SOURCES := shim/calls.c shim/profile.c $(wildcard libpapers/inspect/*.c) \
	$(filter-out cli/readers/% $(CURSES_SCREEN),$(wildcard cli/*.c cli/*/*.c))

$(COMMAND): $(call objects,$(COMMAND_SOURCES:%/screen_none.c=$(SCREEN)) \
		$(if $(READERS),$(READER_SOURCES),$(NO_READERS))) \
		$(INTERNAL_LIB) $(BUILD)/obj/READERS.setting $(BUILD)/obj/NCURSES.setting
	$(LINK) $(if $(READERS),-lcsv -ljansson) $(if $(NCURSES),$(shell pkg-config --libs ncursesw))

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

$(MUSIC): $(call objects,$(MUSIC_SOURCES) $(FLUID) examples/music/card_$(if $(ALSA),alsa,none).c) \
		$(STATIC_LIB) $(BUILD)/obj/ALSA.setting $(BUILD)/obj/FLUIDSYNTH.setting
	$(LINK) $(ALSA_LIBS)

SHOWN := $(COMMAND) $(BUILD)/examples/demo $(BUILD)/examples/late $(MUSIC)

# The first thing that a new user runs. It needs a C compiler, and nothing else.
.PHONY: demo animation
demo: ## watch a late node hold the others back, see the box race MPI, and hear the nodes play
	$(MAKE) -j$$(nproc) $(SHOWN) $(MPIBOX_PLUGINS) $(BENCH_PLUGINS)
	BUILD=$(BUILD) PANEL=$(NCURSES) MPIS='$(FOUND_MPIS)' examples/tour.sh

animation: $(COMMAND) $(BUILD)/examples/late ## record the README's panel from a run; needs tmux
	python3 mk/record_panel.py $(BUILD) docs/images/panel.svg

# ---- Parts of these programs that the tests link by themselves ----

needs-quick: $(BUILD)/tests/punctual $(BUILD)/tests/sampled_job
$(BUILD)/tests/papers-music-none: $(call objects,examples/music/fluid_none.c)
$(BUILD)/tests/clocks: $(call objects,examples/music/tone.c)
$(BUILD)/tests/punctual: $(call objects,tests/examples/music/punctual.c $(FLUID) \
		$(filter-out %/music.c,$(MUSIC_SOURCES)) examples/music/card_none.c) $(INTERNAL_LIB)
	$(LINK)
$(BUILD)/tests/sampled_job: $(call objects,tests/cli/bringup/sampled_job.c cli/bringup/activity.c)
	$(LINK)
