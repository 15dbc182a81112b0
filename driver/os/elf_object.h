/* The dynamic symbols and relocations of the program and its libraries, as they lie in memory. */
#ifndef DRIVER_OS_ELF_OBJECT_H
#define DRIVER_OS_ELF_OBJECT_H

#include <link.h>
#include <stdbool.h>

typedef ElfW(Sym) elf_symbol;

struct elf_object {
    const char *path; /* empty for the program */
    ElfW(Addr) base;
    const ElfW(Phdr) * segments;
    int segment_count;
    const ElfW(Dyn) * dynamic;
    elf_symbol *symbols;
    size_t symbol_count;
    const char *strings;
};

/* A word that the dynamic linker fills with a symbol's address. */
struct elf_import {
    const char *name;
    void **slot;
    bool is_jump; /* only calls go through it, so the object's code never reads the address */
    size_t next;  /* start at 0 */
};

/* In the order of loading, up to one whose path is NULL. Free it; NULL if out of memory. */
struct elf_object *elf_objects(void);

bool elf_contains(const struct elf_object *object, const void *address);

/* The one of `objects` that contains the address, or else their end. */
const struct elf_object *elf_holder(const struct elf_object *objects, const void *address);

/* Searches its read-only segments. */
bool elf_has_text(const struct elf_object *object, const char *text);

const char *elf_soname(const struct elf_object *object);

/* NULL unless the symbol at `index` is a function that the object defines. */
const char *elf_function_name(const struct elf_object *object, size_t index);

/* NULL unless the object defines that function. */
elf_symbol *elf_function(const struct elf_object *object, const char *name);

void *elf_address(const struct elf_object *object, const elf_symbol *symbol);

bool elf_next_import(const struct elf_object *object, struct elf_import *import);

bool elf_imports(const struct elf_object *object, const char *name);

/* Goes through its writable segments, as words. Start *segment at 0. */
bool elf_next_data(const struct elf_object *object, int *segment, void ***words, size_t *count);

/* These write to read-only pages too, and set errno if the system forbids it. NULL hides a symbol.
 */
bool elf_set_import(const struct elf_object *object, void **slot, void *address);
bool elf_set_symbol(const struct elf_object *object, elf_symbol *symbol, void *address);

#endif
