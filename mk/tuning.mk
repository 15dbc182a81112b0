# papers bench and papers tune: their way into each MPI that shim.mk found, and their tests.

BENCH_PLUGINS := $(SHIM_MPIS:%=$(BUILD)/lib/papers/bench-%.so)

ALL += $(BENCH_PLUGINS)
INSTALLS += install-bench
INSTALLED += lib/papers

# The shim comes before MPI, so that it is what the plug-in's MPI_ calls find.
define bench_plugin_rule
$(BUILD)/lib/papers/bench-$(1).so: $(call shim_objects,$(1),$(wildcard tools/papers/bench/mpi/*.c)) \
		$(SHIM_$(1))
	$$(shim_link) -shared -Wl,-rpath,'$$$$ORIGIN/..' $(SHIM_$(1)) $(call shim_libs,$(1))

$(call shim_objects,$(1),libpapers/mpi/limits.c): $(wildcard libpapers/mpi/defaults/*)
endef
$(foreach mpi,$(SHIM_MPIS),$(eval $(call bench_plugin_rule,$(mpi))))

install-bench:
	$(if $(BENCH_PLUGINS),install -D -m 644 -t "$(DEST)/lib/papers" $(BENCH_PLUGINS))

RIGGED_CALLS := time barrier putget putget_post test scan reduce fetch_add
$(BUILD)/tests/papers-rigged: $(call objects,tests/tuning/rigged.c $(COMMAND_SOURCES)) $(INTERNAL_LIB)
	$(LINK) -lm $(RIGGED_CALLS:%=-Wl,--wrap=papers_%)

TEST_NEEDS += $(BUILD)/tests/papers-rigged
TESTS += $(addprefix tests/tuning/,figures.t files.t spreadsheets.t outputs.t profile.t mpi.t)
HEAVY_TESTS += test-tuning
BENCHES += bench-tuning

test-tuning: all emulator $(BUILD)/tests/mpi/yield.so
	$(call prove,tests/tuning/heavy.t)

bench-tuning: all
	. tests/mpi-driver/launchers.sh && \
	$(COMMAND) bench -n 2 --paths box,shim,mpi,algorithms --ops barrier,bcast,reduce --bytes 8,1024 && \
	for mpi in $(SHIM_MPIS); do $(COMMAND) tune -n 2 --mpi $$mpi || exit; done

.PHONY: shim-defaults
shim-defaults: ## measure the shim's built-in limits again (PROFILES=... picks some)
	tools/setup/install-packages bench
	$(MAKE) all emulator
	BUILD=$(BUILD) bench/defaults/run $(PROFILES)
