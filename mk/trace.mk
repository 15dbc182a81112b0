# Tracing.

LIB_SOURCES += $(wildcard libpapers/text/*.c libpapers/trace/*.c)
$(SHIM_MPIS:%=$(BUILD)/lib/libpapers-shim-%.so): \
		$(call objects,$(addprefix driver/,archive_folder.c installed.c unshared.c))

TRACE_WRITER := $(BUILD)/lib/papers/papers-trace-writer
ALL += $(TRACE_WRITER)
INSTALLS += install-trace-writer
INSTALLED += lib/papers/papers-trace-writer

install-trace-writer:
	install -D -m 755 $(TRACE_WRITER) "$(DEST)/lib/papers/papers-trace-writer"

TEST_NEEDS += $(addprefix $(BUILD)/tests/trace-,node stuck stuck-mpich)
TESTS += tests/trace/trace.t tests/trace/stopped.t tests/compat/formats.t

$(addprefix $(BUILD)/tests/trace-,node overlap stuck): $(BUILD)/tests/trace-%: \
		$(call objects,tests/trace/%.c) $(STATIC_LIB)
	$(LINK)

$(BUILD)/tests/trace-stuck-mpich: $(call shim_objects,mpich,tests/trace/stuck_mpi.c)
	$(shim_link) $(call shim_libs,mpich)

.PHONY: test-perfetto
HEAVY_TESTS += test-perfetto
test-perfetto: all emulator $(addprefix $(BUILD)/tests/trace-,overlap stuck) ## open traces in Perfetto's trace processor
	ui=$$(tools/setup/perfetto) && PERFETTO_UI=$$ui $(call prove,tests/trace/perfetto.t)
