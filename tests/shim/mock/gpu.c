/* Stands for a GPU's driver. Its device has one page, which the program names. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, MEMORY_TYPE = 2, DEVICE = 2, PAGE = 4096 };

void *mock_device_page;

int cuPointerGetAttribute(void *value, int attribute, unsigned long long address)
{
    if (attribute != MEMORY_TYPE || address - (uintptr_t)mock_device_page >= PAGE)
        return INVALID_VALUE;
    *(unsigned *)value = DEVICE;
    return 0;
}

/* $MOCK_GPU_FILE is the one file in /dev that the machine has for a GPU. */
int access(const char *name, int type)
{
    const char *file = getenv("MOCK_GPU_FILE");
    if (strcmp(name, "/dev/kfd") == 0 || strcmp(name, "/dev/dxg") == 0)
        return file && strcmp(name, file) == 0 ? 0 : -1;
    return faccessat(AT_FDCWD, name, type, 0);
}
