# papers-music, the multi-voice demo. It plays through ALSA if that is present (ALSA= leaves it out).

ALSA ?= $(call have,alsa)
MIDI_SAMPLES ?= ../shared/midi
FUZZ_CC ?= clang
MUSIC_FUZZ_RUNS ?= 300000
export MIDI_SAMPLES

MUSIC := $(BUILD)/bin/papers-music
MUSIC_CARD := $(if $(ALSA),alsa,none)
MUSIC_COMMON := $(filter-out tools/music/card_%,$(wildcard tools/music/*.c)) \
	tools/replacement/replacement.c tools/papers/mistake.c tools/papers/option_reader.c \
	libpapers/text/value.c
MUSIC_READER := $(addprefix tools/music/,midi.c keyboard.c score.c)
MUSIC_TESTS := $(BUILD)/tests/music

ALL += $(MUSIC)
INSTALLS += install-music
INSTALLED += bin/papers-music
TEST_NEEDS += $(addprefix $(MUSIC_TESTS)/,midi clocks listen papers-music-none) \
	$(if $(ALSA),$(MUSIC_TESTS)/model_card.so)
TESTS += $(MUSIC_TESTS)/midi $(MUSIC_TESTS)/clocks $(addprefix tests/music/,play.sh files.sh live.sh)
HEAVY_TESTS += fuzz-music test-music-emu
BENCHES += bench-music

$(MUSIC): $(call objects,$(MUSIC_COMMON) tools/music/card_$(MUSIC_CARD).c) $(STATIC_LIB) \
		$(BUILD)/obj/MUSIC_CARD.setting
	$(LINK) $(if $(ALSA),$(shell pkg-config --libs alsa)) -lm

test-music-emu: all emulator $(MUSIC_TESTS)/listen
	$(call prove,tests/music/play-emu.sh)

bench-music: all
	BUILD=$(BUILD) bench/music.sh

install-music:
	install -D -m 755 $(MUSIC) "$(DEST)/bin/papers-music"

$(MUSIC_TESTS)/papers-music-none: $(call objects,$(MUSIC_COMMON) tools/music/card_none.c) $(STATIC_LIB)
	$(LINK) -lm

$(MUSIC_TESTS)/midi: $(call objects,tests/music/midi.c $(MUSIC_READER))
	$(LINK) -lm

$(MUSIC_TESTS)/clocks: $(call objects,tests/music/clocks.c \
		$(addprefix tools/music/,score.c stream.c synth.c timebase.c))
	$(LINK) -lm

$(MUSIC_TESTS)/listen: $(call objects,tests/music/listen.c)
	$(LINK) -lm

$(MUSIC_TESTS)/model_card.so: $(call objects,tests/music/model_card.c tools/music/timebase.c)
	$(LINK) -shared $(shell pkg-config --libs alsa) -lm

$(MUSIC_TESTS)/fuzz: tests/music/fuzz.c $(MUSIC_READER) $(MUSIC_READER:.c=.h)
	mkdir -p $(@D)
	$(FUZZ_CC) -std=c11 -O1 -g $(INCLUDES) $(WARNINGS) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -o $@ $(filter %.c,$^) -lm

# The reader's tests supply the first inputs.
fuzz-music: $(MUSIC_TESTS)/midi ## fuzz the MIDI reader (MUSIC_FUZZ_RUNS=N)
	tools/setup/install-packages fuzz
	$(MAKE) $(MUSIC_TESTS)/fuzz
	rm -rf $(MUSIC_TESTS)/corpus
	mkdir $(MUSIC_TESTS)/corpus
	$(MUSIC_TESTS)/midi $(MUSIC_TESTS)/corpus >/dev/null
	$(MUSIC_TESTS)/fuzz -seed=1 -runs=$(MUSIC_FUZZ_RUNS) -max_len=512 -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(MUSIC_TESTS)/ $(MUSIC_TESTS)/corpus
