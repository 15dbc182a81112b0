# libpapers, shared and static.

LIB_SOURCES += $(wildcard libpapers/*.c driver/*.c driver/shm/*.c) \
	$(addprefix firmware/engine/,cells.c combine.c folds.c)
LIB_OBJECTS := $(call objects,$(sort $(LIB_SOURCES)))
SONAME := libpapers.so.0
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

ALL += $(STATIC_LIB) $(SHARED_LIB)

# The operators are the one place where vectorising pays.
$(call objects,firmware/engine/combine.c): PART_CFLAGS := -O3 -fno-trapping-math

# Here it would merge loads of fields that were stored one by one, which stalls the processor.
$(call objects,driver/shm/scalar.c): PART_CFLAGS := -fno-tree-vectorize

$(BROKER): $(call objects,$(BROKER_SOURCES)) $(LIB_OBJECTS)
	$(LINK)

$(TRACE_WRITER): $(call objects,tools/trace-writer/trace_writer.c) $(LIB_OBJECTS)
	$(LINK)

# Whatever uses a form of the library may need these programs.
$(SHARED_LIB) $(STATIC_LIB) $(INTERNAL_LIB): $(BROKER) $(TRACE_WRITER)

$(SHARED_LIB): $(LIB_OBJECTS) libpapers/libpapers.map
	mkdir -p $(@D)
	$(CC) -shared -pthread $(SANITIZE) $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(SONAME) \
		-Wl,--version-script=libpapers/libpapers.map -Wl,-Bsymbolic-functions \
		-o $@.$(VERSION) $(LIB_OBJECTS) $(LIB_LIBS)
	ln -sf libpapers.so.$(VERSION) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

# One object with only the public names left global, so that ours cannot clash with a program's.
$(STATIC_LIB): $(LIB_OBJECTS)
	mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(BUILD)/obj/libpapers.o $(filter-out %/archive_folder.o,$(LIB_OBJECTS))
	$(OBJCOPY) --wildcard -G 'papers_*' -G '__x86.*' $(BUILD)/obj/libpapers.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libpapers.o
	$(call record_folder,$@,$(abspath $(@D)))

$(INTERNAL_LIB): $(LIB_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $(LIB_OBJECTS)
