#ifndef DRIVER_OS_ELF_REDIRECT_H
#define DRIVER_OS_ELF_REDIRECT_H

#include <stdbool.h>

/*
 * Wherever `name` leads to `from`, it now leads to `to`: in loaded objects, in those that come
 * later, and for dlsym(). Unlike a definition of that name, this works in any order of loading.
 */
bool elf_redirect(const char *name, void *from, void *to);

#endif
