#include "elf_redirect.h"

#include "elf_object.h"

#include <stdlib.h>
#include <string.h>

bool elf_redirect(const char *name, void *from, void *to)
{
    struct elf_object *objects = elf_objects();
    bool done = objects != NULL;
    /* The definition first, so that no import can be bound to it after its turn. */
    for (const struct elf_object *object = objects; done && object->path; object++) {
        elf_symbol *symbol = elf_function(object, name);
        if (symbol && elf_address(object, symbol) == from)
            done = elf_set_symbol(object, symbol, to);
    }
    for (const struct elf_object *object = objects; done && object->path; object++)
        for (struct elf_import import = {0}; done && elf_next_import(object, &import);)
            if (strcmp(import.name, name) == 0 && *import.slot == from)
                done = elf_set_import(object, import.slot, to);
    free(objects);
    return done;
}
