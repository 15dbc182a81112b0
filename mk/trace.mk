# Tracing.

LIB_SOURCES += $(wildcard libpapers/text/*.c libpapers/trace/*.c)
TEST_NEEDS += $(BUILD)/tests/trace-node
TESTS += tests/trace/trace.t

$(BUILD)/tests/trace-node $(BUILD)/tests/trace-overlap: $(BUILD)/tests/trace-%: \
		$(call objects,tests/trace/%.c) $(STATIC_LIB)
	$(LINK)

.PHONY: test-perfetto
HEAVY_TESTS += test-perfetto
test-perfetto: all emulator $(BUILD)/tests/trace-overlap ## open traces in Perfetto's trace processor
	ui=$$(tools/setup/perfetto) && PERFETTO_UI=$$ui $(call prove,tests/trace/perfetto.t)
