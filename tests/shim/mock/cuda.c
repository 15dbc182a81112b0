/* Stands for a GPU's driver. Its device has one page, which the program names. */
#include <stdint.h>

enum { INVALID_VALUE = 1, MEMORY_TYPE = 2, DEVICE = 2, PAGE = 4096 };

void *mock_device_page;

int cuPointerGetAttribute(void *value, int attribute, unsigned long long address)
{
    if (attribute != MEMORY_TYPE || address - (uintptr_t)mock_device_page >= PAGE)
        return INVALID_VALUE;
    *(unsigned *)value = DEVICE;
    return 0;
}
