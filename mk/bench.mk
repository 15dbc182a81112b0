# The benchmarks. docs/performance.md has their figures.

BENCHES := $(addprefix bench-,peers shim collectives tuning tickets mpi-driver python models fire music link usb scale)
B := $(BUILD)/bench

.PHONY: bench shim-defaults $(BENCHES)
bench: ## install the peers, then run all of the benchmarks below
	mk/setup/install-packages firmware bench
	for target in $(BENCHES); do $(MAKE) $$target || exit; done

RACE := $(call objects,$(addprefix bench/peers/,race.c floor.c mix.c) \
	$(addprefix cli/bench/,samples.c mixed_calls.c))

$(B)/peers-local: $(call objects,bench/peers/local.c) $(RACE) $(STATIC_LIB)
	$(LINK) -lck

bench-peers: ## the virtual box beside MPI, pthread_barrier, Concurrency Kit and the floor (NODES=...)
bench-peers: $(COMMAND) $(B)/peers-local $(call mpi_program,$(B)/peers,bench/peers/plain_mpi.c,$(RACE))
	BUILD=$(BUILD) bench/peers/run $(NODES)

bench-shim: ## the shim beside plain MPI (NODES=..., PARTS="targets sizes cg")
bench-shim: $(ALL) $(call mpi_program,$(B)/shim,bench/shim/both_ways.c,$(RACE))
	BUILD=$(BUILD) bench/shim/run $(NODES)

bench-collectives: ## every form of each collective beside four MPIs; LAMMPS and GROMACS (NODES=...)
	mk/setup/install-packages programs
	$(MAKE) all needs-conda
	BUILD=$(BUILD) PARTS="$${PARTS:-forms programs}" bench/shim/run $(or $(NODES),2 4)

needs-programs: $(COMMAND) $(LOADER)
test-programs: ## LAMMPS and GROMACS under the shim

bench-tuning: $(ALL) ## the shim beside each of MPI's own algorithms
	$(COMMAND) bench -n 2 --paths box,shim,mpi,algorithms --ops barrier,bcast,reduce --bytes 8,1024
	. tests/driver/mpi/launchers.sh && \
	for mpi in $(FOUND_MPIS); do $(COMMAND) tune -n 2 --mpi $$mpi || exit; done

bench-tickets: $(ALL) ## a ticket counter in an MPI window, with and without the box
	echo 'A ticket counter on plain MPICH (measured)'
	mpiexec.mpich -n 2 $(BUILD)/examples/tickets-mpich 50000
	echo 'The same with the box (measured)'
	mpiexec.mpich -n 2 $(COMMAND) mpi $(BUILD)/examples/tickets-mpich 50000

bench-mpi-driver: $(ALL) ## libpapers on the `mpi` box
	. tests/driver/mpi/launchers.sh && \
	for launcher in "$$mpich 2" "$$openmpi 2" "$$mpich 8" "$$openmpi 8" "$$mpich_hosts 2"; do \
		echo "$$launcher" && $$launcher $(COMMAND) bench --box mpi --paths box --bytes 8 \
			--ops barrier,reduce,fetchadd,signal || exit; done

MODELS_BOX ?= shm emu

$(B)/models: $(call objects,bench/models.c) $(STATIC_LIB)
	$(LINK)

bench-models: ## shared objects, messages, locks and queues (MODELS_BOX=...)
bench-models: $(COMMAND) $(B)/models $(if $(filter emu%,$(MODELS_BOX)),emulator)
	for box in $(MODELS_BOX); do $(COMMAND) run --box $$box -n 2 $(B)/models || exit; done

bench-fire: $(COMMAND) ## the skew of a command's start, beside `papers barrier &&` (NODES=...)
	BUILD=$(BUILD) bench/fire-skew.sh $(NODES)

bench-music: $(COMMAND) $(MUSIC) ## the skew between the music's nodes
	BUILD=$(BUILD) bench/music.sh

$(B)/link_speed: $(call objects,bench/link/link_speed.c cli/bench/mixed_calls.c) $(STATIC_LIB)
	$(LINK)

bench-link: $(COMMAND) emulator $(B)/link_speed ## the firmware in the emulator, on each kind of host
	BUILD=$(BUILD) bench/link/run

bench-usb: $(COMMAND) emulator $(T)/emu_usb ## the firmware's turnaround over USB and HID
	BUILD=$(BUILD) bench/usb.sh

needs-scale: $(COMMAND) emulator $(B)/link_speed

bench-scale: firmware ## predict latency for 8 to 4,096 nodes
	$(MAKE) needs-scale
	BUILD=$(BUILD) bench/scale/run

shim-defaults: ## measure the shim's built-in limits again (PROFILES=... picks some)
	mk/setup/install-packages bench
	$(MAKE) all
	BUILD=$(BUILD) bench/defaults/run $(PROFILES)

# ---- The cost files of `papers advise`, and the worked example that follows from them ----

COSTS := cli/advise/costs
COST_FILES := $(patsubst $(COSTS)/%,$(BUILD)/lib/papers/costs/%,$(wildcard $(COSTS)/*))
CG := $(BUILD)/examples/cg-$(firstword $(FOUND_MPIS))

$(COMMAND): | $(COST_FILES)

$(BUILD)/lib/papers/costs/%: $(COSTS)/%
	install -D -m 644 $< $@

$(BUILD)/bench/cost_probe: $(call objects,bench/costs/cost_probe.c shim/box_timing.c) $(STATIC_LIB)
	$(LINK)

.PHONY: costs
needs-costs: $(COMMAND) emulator $(BUILD)/bench/cost_probe $(CG)

costs: needs-costs ## write the cost files again from the emulator, and the worked example's tables
	BUILD=$(BUILD) bench/costs/run $(COSTS)
	bench/costs/cg-page $(CG) >$(BUILD)/cg.md
	mv $(BUILD)/cg.md docs/conjugate-gradients.md
	$(MAKE) $(COMMAND)

test-costs: ## check the cost files against the emulator
