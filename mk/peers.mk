# The virtual box beside MPICH, Open MPI, pthread_barrier, Concurrency Kit and the floor.

BENCHES += bench-peers
RACE := $(call objects,bench/peers/race.c bench/peers/floor.c bench/peers/mix.c tools/papers/bench/samples.c)

$(BUILD)/bench/peers-local: PART_LIBS := -lck -lm
$(BUILD)/bench/peers-local: $(call objects,bench/peers/local.c) $(RACE) $(STATIC_LIB)
	$(LINK)

$(BUILD)/bench/peers-%: bench/peers/mpi.c $(RACE)
	mkdir -p $(@D)
	mpicc.$* -std=c11 $(WARNINGS) $(CFLAGS) -o $@ $^ -lm

bench-peers: $(BUILD)/bin/papers $(addprefix $(BUILD)/bench/peers-,local mpich openmpi)
	BUILD=$(BUILD) bench/peers/run $(NODES)
