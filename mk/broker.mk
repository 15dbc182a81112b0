# papers-broker, which libpapers starts to share a cable or to run the emulator. mk/library.mk links it.

BROKER := $(BUILD)/lib/papers/papers-broker
BROKER_SOURCES := driver/cable/broker.c driver/cable/broker_main.c
ALL += $(BROKER)

# $(call record_folder,ARCHIVE,FOLDER) tells a libpapers.a where it lies, since a program that is
# linked with it has no other way to find FOLDER/papers.
record_folder = scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && \
	$(CC) -fPIC $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -g0 -DARCHIVE_FOLDER="\"$(2)\"" \
		-c -o "$$scratch/archive_folder.o" driver/archive_folder.c && \
	$(AR) rcs "$(1)" "$$scratch/archive_folder.o"

STEP_NODES := $(addprefix $(BUILD)/tests/cable-,interrupted forking)

$(STEP_NODES): $(BUILD)/tests/cable-%: $(BUILD)/obj/tests/cable/%.o $(STATIC_LIB)
	$(LINK)

TEST_NEEDS += $(STEP_NODES)
TESTS += $(addprefix tests/cable/,broker.t forks.t interrupts.t)
