/* For LD_PRELOAD: refuses version 2 of the GPIO interface, as Linux did before 5.10. */
#include <errno.h>
#include <linux/gpio.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    if (request == GPIO_V2_GET_LINE_IOCTL) {
        errno = EINVAL;
        return -1;
    }
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
