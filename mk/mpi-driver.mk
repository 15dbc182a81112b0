# The mpi driver. libpapers holds all of it but the calls to MPI, which are in a plug-in for each MPI.

LIB_SOURCES += $(wildcard driver/mpi/*.c libpapers/elf/*.c)
LIB_LIBS += -ldl

MESH_PACKAGE_mpich := mpich
MESH_PACKAGE_openmpi := ompi-c
MESH_FLAVOURS := $(foreach name,mpich openmpi,$(if $(call have,$(MESH_PACKAGE_$(name))),$(name)))
MESH_PLUGINS := $(MESH_FLAVOURS:%=$(BUILD)/lib/libpapers-over-%.so)
mesh_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MESH_PACKAGE_$(1))))
mesh_libs = -Wl,--as-needed $(shell pkg-config --libs $(MESH_PACKAGE_$(1)))

ALL += $(MESH_PLUGINS)
INSTALLS += install-mpi-driver
INSTALLED += lib/libpapers-over-mpich.so lib/libpapers-over-openmpi.so

$(BUILD)/lib/libpapers-over-%.so: $(wildcard driver/mpi/plugin/*) driver/mpi/plugin.h
	echo "  CC  $(@F)" >&2
	mkdir -p $(@D)
	$(COMPILE) $(call mesh_cflags,$*) -shared $(LDFLAGS) -Wl,-soname,$(@F) -o $@ \
		$(filter %.c,$^) $(call mesh_libs,$*)

install-mpi-driver:
	$(if $(MESH_PLUGINS),install -D -m 644 -t "$(DEST)/lib" $(MESH_PLUGINS))

# tests/mpi-driver/node.c uses libpapers alone, and hybrid.c uses MPI as well.
MESH_TESTS := $(BUILD)/tests/mpi-driver

$(MESH_TESTS)-node: $(call objects,tests/mpi-driver/node.c) $(STATIC_LIB)
	$(LINK)

$(MESH_TESTS)-hybrid-%: tests/mpi-driver/hybrid.c tests/mpi-driver/scenes.h $(SHARED_LIB)
	mkdir -p $(@D)
	$(COMPILE) $(call mesh_cflags,$*) $(LDFLAGS) -o $@ $< -L$(BUILD)/lib -lpapers \
		-Wl,-rpath,'$$ORIGIN/../lib' $(call mesh_libs,$*)

MESH_TEST_NEEDS := $(MESH_TESTS)-node $(MESH_FLAVOURS:%=$(MESH_TESTS)-hybrid-%)
TEST_NEEDS += $(MESH_TEST_NEEDS)
TESTS += $(wildcard tests/mpi-driver/*.t)
HEAVY_TESTS += test-mpi-driver
SHIM_CONDA_TESTS += tests/mpi-driver/linking.t

test-shim-conda: $(MESH_TESTS)-node

test-mpi-driver: all $(MESH_TEST_NEEDS) $(BUILD)/tests/conformance $(BUILD)/asan/tests/conformance
	$(call prove,$(wildcard tests/mpi-driver/heavy/*.t))

BENCHES += bench-mpi-driver

bench-mpi-driver: all
	. tests/mpi-driver/launchers.sh && \
	for launcher in "$$mpich 2" "$$openmpi 2" "$$mpich 8" "$$openmpi 8" "$$mpich_hosts 2"; do \
		echo "$$launcher" && $$launcher $(COMMAND) bench --box mpi --paths box --bytes 8 \
			--ops barrier,reduce,fetchadd,signal || exit; done

MESH_MPI_SOURCES := $(wildcard driver/mpi/plugin/*.c) tests/mpi-driver/hybrid.c
TIDY_SKIP += $(MESH_MPI_SOURCES)
LINTS += lint-mpi-driver

lint-mpi-driver:
	for file in $(filter $(MESH_MPI_SOURCES),$(FILES)); do \
		clang-tidy --quiet $$file -- -std=c11 -fno-caret-diagnostics $(INCLUDES) \
			$(call mesh_cflags,mpich) || exit; done
