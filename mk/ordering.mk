# The virtual box's memory ordering, and its count of cores.

TEST_NEEDS += $(BUILD)/tsan/tests/ordering $(BUILD)/tests/cores
TESTS += tests/ordering/tsan.t $(BUILD)/tests/cores

$(BUILD)/tests/ordering: private PART_LIBS := -Wl,--wrap=mmap64,--wrap=munmap,--wrap=fcntl64
$(BUILD)/tests/ordering: $(call objects,tests/ordering/threads.c) $(STATIC_LIB)
	$(LINK)

$(BUILD)/tests/cores: $(call objects,tests/shm/cores.c driver/cores.c)
	$(LINK)
