# The tests of the virtual box's own promises, and of the installed tree.

$(BUILD)/tests/shm-%: $(BUILD)/obj/tests/shm/%.o $(STATIC_LIB)
	$(LINK)

COUNTED_CALLS := malloc calloc realloc aligned_alloc posix_memalign sched_yield syscall
$(BUILD)/tests/shm-costs: private PART_LIBS := $(COUNTED_CALLS:%=-Wl,--wrap=%)

TEST_NEEDS += $(BUILD)/tests/shm-node $(BUILD)/tests/shm-costs $(BUILD)/tests/shm-corners
TESTS += $(addprefix tests/shm/,joining.t segment.t costs.t corners.t) tests/install.t
