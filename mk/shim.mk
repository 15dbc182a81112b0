# The MPI shim, once for each MPI that pkg-config knows, with its loader, example, tests and benchmark.

SHIM_PACKAGE_mpich := mpich
SHIM_PACKAGE_openmpi := ompi-c
SHIM_LOADER := $(BUILD)/lib/libpapers-mpi.so
SHIM_mpich := $(SHIM_LOADER)
SHIM_openmpi := $(BUILD)/lib/libpapers-openmpi.so
SHIM_MPIS := $(foreach mpi,mpich openmpi,$(if $(call have,$(SHIM_PACKAGE_$(mpi))),$(mpi)))
SHIMS := $(SHIM_MPIS:%=$(BUILD)/lib/libpapers-shim-%.so)

shim_includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(SHIM_PACKAGE_$(1))))
shim_libs = $(filter -L% -lmpi -lmpich,$(shell pkg-config --libs $(SHIM_PACKAGE_$(1))))
shim_files = $(realpath $(addprefix $(shell pkg-config --variable=libdir $(SHIM_PACKAGE_$(1)))/,$(patsubst -l%,lib%.so,$(filter -l%,$(call shim_libs,$(1))))))
shim_abi = $(or $(word 3,$(subst ., ,$(notdir $(firstword $(call shim_files,$(1)))))),0)
shim_objects = $(patsubst %.c,$(BUILD)/obj/$(1)/%.o,$(2))
shim_link = mkdir -p $(@D) && $(CC) -pthread $(SANITIZE) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^)

SHIM_CASES := $(filter-out tests/mpi/both.c tests/mpi/yield.c,$(wildcard tests/mpi/*.c))

define shim_rules
$(BUILD)/obj/$(1)/%.o: %.c
	echo "  CC  $$< ($(1))" >&2
	mkdir -p $$(@D)
	$$(COMPILE) $(call shim_includes,$(1)) -MMD -MP -c -o $$@ $$<

# A jump less on each call into libpapers or MPI.
$(BUILD)/obj/$(1)/libpapers/%.o: PART_CFLAGS := -fno-plt -fno-lto

$(BUILD)/obj/$(1)/libpapers/mpi/libraries.o: PART_CFLAGS := -fno-lto -DSHIM_ABI=$(call shim_abi,$(1))

# It is not linked with MPI: the loader fills in its weak imports from the program's own.
$(BUILD)/obj/$(1)/shim-weak.o: $(call shim_objects,$(1),$(wildcard libpapers/mpi/*.c))
	$$(CC) -r -nostdlib -o $$@ $$^
	$$(OBJCOPY) --wildcard -W 'PMPI*' -W 'MPI*' -W 'OMPI_*' -W 'ompi_*' $$@

$(BUILD)/lib/libpapers-shim-$(1).so: $(BUILD)/obj/$(1)/shim-weak.o libpapers/mpi/shim.map \
		$(call objects,$(wildcard libpapers/elf/*.c libpapers/text/*.c libpapers/trace/*.c)) $(SHARED_LIB)
	$$(shim_link) -shared -Wl,-Bsymbolic,--version-script=libpapers/mpi/shim.map \
		-Wl,-rpath,'$$$$ORIGIN' $(SHARED_LIB) -ldl

$(BUILD)/examples/cg-$(1): $(call shim_objects,$(1),examples/cg.c)
$(BUILD)/tests/mpi/cases-$(1): $(call shim_objects,$(1),$(SHIM_CASES))
$(BUILD)/bench/shim-$(1): $(call shim_objects,$(1),bench/shim/calls.c) $(RACE)
$(addprefix $(BUILD)/,examples/cg-$(1) tests/mpi/cases-$(1) bench/shim-$(1)):
	$$(shim_link) $(call shim_libs,$(1)) -lm

$(BUILD)/tests/mpi/both-$(1): $(call shim_objects,$(1),tests/mpi/both.c) $(SHIM_$(1))
	$$(shim_link) -Wl,-rpath,'$$$$ORIGIN/../../lib' $(SHIM_$(1)) $(SHARED_LIB) $(call shim_libs,$(1))

$(BUILD)/tests/mpi/fortran%-$(1): tests/mpi/bindings.F90
	mkdir -p $$(@D)
	mpif90.$(1) -DBINDING=$$* -w -fallow-argument-mismatch -o $$@ $$<

ALL += $(SHIM_$(1)) $(BUILD)/examples/cg-$(1)
TEST_NEEDS += $(patsubst %,$(BUILD)/tests/mpi/%-$(1),cases both fortran77 fortran90 fortran2008)
endef
$(foreach mpi,$(SHIM_MPIS),$(eval $(call shim_rules,$(mpi))))

# libpapers comes with it, so that its thread variables get their room when the program starts.
$(SHIM_LOADER): $(call objects,$(wildcard libpapers/mpi/loader/*.c libpapers/elf/*.c) libpapers/text/value.c) \
		libpapers/mpi/loader/loader.map $(SHIMS) $(SHARED_LIB)
	$(shim_link) -shared -Wl,-soname,$(@F),-z,nodelete,-rpath,'$$ORIGIN' \
		-Wl,--version-script=libpapers/mpi/loader/loader.map,--no-as-needed $(SHARED_LIB) -ldl

$(SHIM_openmpi): $(SHIM_LOADER)
	ln -sf $(<F) $@

$(BUILD)/tests/mpi/yield.so: $(call objects,tests/mpi/yield.c)
	$(shim_link) -shared -ldl

TEST_NEEDS += $(BUILD)/tests/mpi/yield.so
INSTALLS += install-shim
INSTALLED += $(patsubst %,lib/libpapers-%.so,mpi openmpi shim-mpich shim-openmpi)
TESTS += $(addprefix tests/mpi/,mpich.t openmpi.t launch.t lifecycle.t loading.t)
HEAVY_TESTS += test-shim-heavy
BENCHES += bench-shim
TIDY_FLAGS += -DSHIM_ABI=0 $(if $(SHIM_MPIS),$(call shim_includes,$(firstword $(SHIM_MPIS))))

install-shim:
	$(if $(SHIMS),install -D -m 644 -t "$(DEST)/lib" $(SHIMS) $(SHIM_LOADER))
	$(if $(SHIMS),ln -sf libpapers-mpi.so "$(DEST)/lib/libpapers-openmpi.so")

test-shim-heavy: all emulator $(BUILD)/tests/mpi/yield.so $(foreach mpi,$(SHIM_MPIS),$(BUILD)/tests/mpi/cases-$(mpi))
	$(call prove,$(addprefix tests/mpi/,mpich-suite.t hpcc.t emu.t))

bench-shim: all $(addprefix $(BUILD)/bench/,shim-mpich shim-openmpi)
	BUILD=$(BUILD) bench/shim/run $(NODES)
