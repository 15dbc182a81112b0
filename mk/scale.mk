# The model of large trees, and its check against small emulated ones.

SCALE_PREDICT := $(BUILD)/bench/scale/predict
SCALE_SOURCES := $(filter-out %/loop.c,$(wildcard bench/scale/*.c)) \
	tests/engine/cluster.c tests/engine/script.c \
	$(addprefix tests/conformance/,call.c model.c suite.c) firmware/engine/link/frame.c \
	$(wildcard firmware/engine/*.c driver/wire/*.c) driver/fault.c tools/papers/bench/samples.c

# The engine is built for the largest job, so the library's objects will not do.
$(SCALE_PREDICT): $(SCALE_SOURCES) $(STATIC_LIB) $(wildcard bench/scale/*.h firmware/engine/*.h \
		firmware/engine/link/*.h driver/wire/*.h tests/engine/*.h)
	mkdir -p $(@D)
	$(COMPILE) -DENGINE_RANKS=PAPERS_MAX_NODES -o $@ $(filter %.c %.a,$^) $(LIB_LIBS) -lm

$(BUILD)/bench/scale/loop: $(call objects,bench/scale/loop.c tests/link/rig.c) $(INTERNAL_LIB)
	$(LINK)

SCALE_NEEDS := $(SCALE_PREDICT) $(BUILD)/bin/papers $(BUILD)/bench/scale/loop

BENCHES += bench-scale
bench-scale: firmware $(SCALE_NEEDS) ## predict latency for 4 to 4,096 nodes
	BUILD=$(BUILD) bench/scale/run

HEAVY_TESTS += test-scale
test-scale: firmware $(SCALE_NEEDS) ## check that prediction against emulated trees
	$(call prove,bench/scale/check.t)
