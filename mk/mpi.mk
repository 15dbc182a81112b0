# What is built once for each MPI that pkg-config knows: the shim, and the plug-ins of the `mpi` box
# and of `papers bench`. Also the loader, libpapers-mpi.so, which picks the shim at run time.

MPI_PACKAGE_mpich := mpich
MPI_PACKAGE_openmpi := ompi-c
FOUND_MPIS := $(foreach mpi,mpich openmpi,$(if $(call have,$(MPI_PACKAGE_$(mpi))),$(mpi)))

mpi_includes = $(call system_includes,$(MPI_PACKAGE_$(1)))
mpi_libs = $(filter -L% -lmpi -lmpich,$(shell pkg-config --libs $(MPI_PACKAGE_$(1))))
mpi_files = $(realpath $(addprefix $(shell pkg-config --variable=libdir $(MPI_PACKAGE_$(1)))/,\
	$(patsubst -l%,lib%.so,$(filter -l%,$(call mpi_libs,$(1))))))
mpi_abi = $(or $(word 3,$(subst ., ,$(notdir $(firstword $(call mpi_files,$(1)))))),0)
mpi_objects = $(patsubst %.c,$(BUILD)/obj/$(1)/%.o,$(2))

LOADER := $(BUILD)/lib/libpapers-mpi.so
SHIMS := $(FOUND_MPIS:%=$(BUILD)/lib/libpapers-shim-%.so)
MPIBOX_PLUGINS := $(FOUND_MPIS:%=$(BUILD)/lib/libpapers-over-%.so)
BENCH_PLUGINS := $(FOUND_MPIS:%=$(BUILD)/lib/papers/bench-%.so)
LOADER_OS := $(wildcard driver/os/elf_*.c) driver/os/value.c
SHIM_OS := $(LOADER_OS) $(addprefix driver/os/,archive_folder.c installed.c unshared.c)

SHIM_COMMON := $(SHIM_OS) $(filter libpapers/trace/%,$(LIB_SOURCES))
SHIM_KIT := $(addprefix $(BUILD)/lib/papers/,build-shim shim-sources.tar)

ALL += $(MPIBOX_PLUGINS) $(BENCH_PLUGINS) $(BUILD)/lib/libpapers-openmpi.so
TIDY_FLAGS += -DSHIM_ABI=0 $(if $(FOUND_MPIS),$(call mpi_includes,$(firstword $(FOUND_MPIS))))

define mpi_rules
$(BUILD)/obj/$(1)/%.o: %.c
	echo "  CC  $$< ($(1))" >&2
	mkdir -p $$(@D)
	$$(COMPILE) $(call mpi_includes,$(1)) -MMD -MP -c -o $$@ $$<

# A jump less on each call into libpapers or MPI.
$(BUILD)/obj/$(1)/shim/%.o: PART_CFLAGS := -fno-plt -fno-lto
$(BUILD)/obj/$(1)/shim/libraries.o: PART_CFLAGS := -fno-lto -DSHIM_ABI=$(call mpi_abi,$(1))
$(BUILD)/obj/$(1)/shim/limits.o: $(wildcard shim/defaults/*)

# It is not linked with MPI: the loader fills in its weak imports from the program's own.
$(BUILD)/obj/$(1)/shim-weak.o: $(call mpi_objects,$(1),$(wildcard shim/*.c))
	$$(CC) -r -nostdlib -o $$@ $$^
	$$(OBJCOPY) --wildcard --weaken-symbols=shim/mpi.symbols $$@

$(call both_ways,$(BUILD)/lib/libpapers-shim-$(1).so): $(BUILD)/obj/$(1)/shim-weak.o shim/shim.map \
		$(SHARED_LIB) $(call objects,$(SHIM_COMMON))
	$$(LINK_OBJECTS) -shared -Wl,-Bsymbolic,--version-script=shim/shim.map \
		-Wl,-soname,$$(@F) $$(call rpath) $(SHARED_LIB) -ldl -lm

$(BUILD)/lib/libpapers-over-$(1).so: $(call mpi_objects,$(1),$(wildcard driver/mpi/plugin/*.c))
	$$(LINK_OBJECTS) -shared -Wl,-soname,$$(@F) $(call mpi_libs,$(1))

# The loader comes before MPI, so that the shim is what the plug-in's MPI_ calls find.
$(call both_ways,$(BUILD)/lib/papers/bench-$(1).so): \
		$(call mpi_objects,$(1),$(wildcard cli/bench/mpi/*.c)) $(LOADER)
	$$(LINK_OBJECTS) -shared $$(call rpath,/..) $(LOADER) $(call mpi_libs,$(1))
endef
$(foreach mpi,$(FOUND_MPIS),$(eval $(call mpi_rules,$(mpi))))

# libpapers comes with it, so that its thread variables get their room when the program starts.
$(call both_ways,$(LOADER)): $(call objects,$(wildcard shim/loader/*.c) $(LOADER_OS)) \
		shim/loader/loader.map $(SHIMS) $(SHARED_LIB) | $(SHIM_KIT)
	$(LINK_OBJECTS) -shared -Wl,-soname,$(@F),-z,nodelete $(call rpath) \
		-Wl,--version-script=shim/loader/loader.map,--no-as-needed $(SHARED_LIB) -ldl

# What the loader needs to build a shim for any other MPI.
$(BUILD)/lib/papers/build-shim: shim/loader/build-shim
	install -D $< $@

$(BUILD)/lib/papers/shim-sources.tar: $(SHIM_COMMON) include/papers.h driver/fault.h \
		$(wildcard shim/*.* shim/defaults/* driver/os/*.h libpapers/trace/*.h)
	mkdir -p $(@D)
	tar -cf $@ --owner=0 --group=0 --numeric-owner --mode=a=r,u+w --mtime=@1 $(sort $^)

$(BUILD)/lib/libpapers-openmpi.so: $(LOADER)
	ln -sf $(<F) $@

# $(call mpi_program,PATH,SOURCES[,OTHER PREREQUISITES[,FLAGS]]) gives the rules for PATH-mpich and
# PATH-openmpi, and their names.
define mpi_program_rule
$(2)-$(1): $(call mpi_objects,$(1),$(3)) $(4)
	$$(LINK_OBJECTS) $(5) $(call mpi_libs,$(1)) -lm
endef
mpi_program = $(foreach mpi,$(FOUND_MPIS),\
	$(eval $(call mpi_program_rule,$(mpi),$(1),$(2),$(3),$(4)))$(1)-$(mpi))
