#include "elf_object.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

static void *at_offset(const struct elf_object *object, ElfW(Addr) offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers. */
    return (void *)(object->base + offset);
}

static const ElfW(Phdr) *
    segment_at(const struct elf_object *object, ElfW(Word) type, ElfW(Addr) address)
{
    for (int i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == type && address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool elf_contains(const struct elf_object *object, const void *address)
{
    return segment_at(object, PT_LOAD, (ElfW(Addr))address);
}

const struct elf_object *elf_holder(const struct elf_object *objects, const void *address)
{
    while (objects->path && !elf_contains(objects, address))
        objects++;
    return objects;
}

bool elf_has_text(const struct elf_object *object, const char *text)
{
    for (int i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem(at_offset(object, segment->p_vaddr), segment->p_filesz, text, strlen(text)))
            return true;
    }
    return false;
}

static ElfW(Addr) dynamic_value(const struct elf_object *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

/* The dynamic linker makes some of these addresses absolute in place, and leaves others relative.
 */
static void *dynamic_table(const struct elf_object *object, int tag)
{
    ElfW(Addr) value = dynamic_value(object, tag);
    if (!value)
        return NULL;
    return at_offset(object, segment_at(object, PT_LOAD, value) ? value - object->base : value);
}

/* The buckets follow four words of header and a Bloom filter, and the chains follow them. */
static const uint32_t *gnu_buckets(const uint32_t *table)
{
    return table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
}

/* Only the hash tables know. In GNU's, the last symbol ends the chain that starts last. */
static size_t count_symbols(const struct elf_object *object)
{
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (!table) {
        const Elf_Symndx *classic = dynamic_table(object, DT_HASH);
        return classic ? classic[1] : 0;
    }
    uint32_t bucket_count = table[0], first = table[1], last = 0;
    const uint32_t *buckets = gnu_buckets(table);
    for (uint32_t i = 0; i < bucket_count; i++)
        if (buckets[i] > last)
            last = buckets[i];
    if (last == 0)
        return first;
    while (!(buckets[bucket_count + last - first] & 1))
        last++;
    return last + 1;
}

struct listing {
    struct elf_object *objects;
    size_t count;
};

static int list_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    struct elf_object *longer = reallocarray(listing->objects, listing->count + 2, sizeof *longer);
    if (!longer)
        return -1;
    listing->objects = longer;
    struct elf_object *object = &longer[listing->count++];
    object[0] = (struct elf_object){.path = info->dlpi_name,
                                    .base = info->dlpi_addr,
                                    .segments = info->dlpi_phdr,
                                    .segment_count = info->dlpi_phnum};
    object[1] = (struct elf_object){0};
    for (int i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_DYNAMIC)
            object->dynamic = at_offset(object, object->segments[i].p_vaddr);
    object->symbols = dynamic_table(object, DT_SYMTAB);
    object->strings = dynamic_table(object, DT_STRTAB);
    object->symbol_count = count_symbols(object);
    return 0;
}

struct elf_object *elf_objects(void)
{
    struct listing listing = {0};
    if (dl_iterate_phdr(list_object, &listing) == 0)
        return listing.objects;
    free(listing.objects);
    return NULL;
}

const char *elf_soname(const struct elf_object *object)
{
    return object->strings + dynamic_value(object, DT_SONAME);
}

const char *elf_function_name(const struct elf_object *object, size_t index)
{
    const elf_symbol *symbol = &object->symbols[index];
    bool defined = symbol->st_shndx != SHN_UNDEF && ELF32_ST_TYPE(symbol->st_info) == STT_FUNC;
    return defined ? object->strings + symbol->st_name : NULL;
}

/* Every process that has the loader asks this of all its libraries, so it uses the hash table. */
elf_symbol *elf_function(const struct elf_object *object, const char *name)
{
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH), *chains = NULL;
    size_t index = 0;
    if (table) {
        uint32_t hash = 5381;
        for (const char *c = name; *c; c++)
            hash = hash * 33 + (unsigned char)*c;
        const uint32_t *buckets = gnu_buckets(table);
        chains = buckets + table[0];
        index = buckets[hash % table[0]];
        if (index == 0)
            return NULL;
    }
    for (; index < object->symbol_count; index++) {
        const char *defined = elf_function_name(object, index);
        if (defined && strcmp(defined, name) == 0)
            return &object->symbols[index];
        if (chains && chains[index - table[1]] & 1)
            break;
    }
    return NULL;
}

void *elf_address(const struct elf_object *object, const elf_symbol *symbol)
{
    return at_offset(object, symbol->st_value);
}

/* Counts through the object's three tables of relocations as if they were one. */
bool elf_next_import(const struct elf_object *object, struct elf_import *import)
{
    static const int tags[][2] = {
        {DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}, {DT_REL, DT_RELSZ}};
    size_t before = 0;
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++) {
        const char *table = dynamic_table(object, tags[i][0]);
        ElfW(Addr) form = i == 0 ? dynamic_value(object, DT_PLTREL) : (ElfW(Addr))tags[i][0];
        size_t size = form == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
        size_t end = before + (table ? dynamic_value(object, tags[i][1]) / size : 0);
        while (import->next < end) {
            const ElfW(Rel) *relocation = (const void *)(table + (import->next++ - before) * size);
            size_t symbol = RELOCATION_SYMBOL(relocation->r_info);
            if (symbol == STN_UNDEF)
                continue;
            import->name = object->strings + object->symbols[symbol].st_name;
            import->slot = at_offset(object, relocation->r_offset);
            import->is_jump = i == 0;
            return true;
        }
        before = end;
    }
    return false;
}

bool elf_imports(const struct elf_object *object, const char *name)
{
    for (struct elf_import import = {0}; elf_next_import(object, &import);)
        if (strcmp(import.name, name) == 0)
            return true;
    return false;
}

bool elf_next_data(const struct elf_object *object, int *segment, void ***words, size_t *count)
{
    while (*segment < object->segment_count) {
        const ElfW(Phdr) *data = &object->segments[(*segment)++];
        if (data->p_type != PT_LOAD || !(data->p_flags & PF_W))
            continue;
        size_t misalignment = data->p_vaddr % sizeof **words;
        *words = at_offset(object, data->p_vaddr - misalignment);
        *count = (data->p_memsz + misalignment) / sizeof **words;
        return true;
    }
    return false;
}

static bool write_word(const struct elf_object *object, void *word, ElfW(Addr) value)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *page = (char *)word - (ElfW(Addr))word % page_size;
    ElfW(Word) flags = segment_at(object, PT_LOAD, (ElfW(Addr))word)->p_flags;
    /* A page is sealed after relocation if the RELRO segment covers its end. */
    bool read_only =
        !(flags & PF_W) || segment_at(object, PT_GNU_RELRO, (ElfW(Addr))page + page_size - 1);
    int protection = PROT_READ | (flags & PF_X ? PROT_EXEC : 0);
    if (read_only && mprotect(page, page_size, protection | PROT_WRITE) != 0)
        return false;
    memcpy(word, &value, sizeof value);
    return !read_only || mprotect(page, page_size, protection) == 0;
}

bool elf_set_import(const struct elf_object *object, void **slot, void *address)
{
    return *slot == address || write_word(object, (void *)slot, (ElfW(Addr))address);
}

bool elf_set_symbol(const struct elf_object *object, elf_symbol *symbol, void *address)
{
    return write_word(object, &symbol->st_value, address ? (ElfW(Addr))address - object->base : 0);
}
