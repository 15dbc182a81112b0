/* One GPIO line as an output, through libgpiod. */
#ifndef LIBPAPERS_INSPECT_OUTPUT_LINE_H
#define LIBPAPERS_INSPECT_OUTPUT_LINE_H

#include "driver/fault.h"

struct output_line;

/*
 * Takes a line, and leaves it inactive. `name` is [CHIP:]LINE, where CHIP is a label or a device,
 * and LINE a name or a number. A bare number is on a Raspberry Pi's header, or on the only chip.
 * Bit n of `box_lines` says that the box has GPIOn of that header.
 */
int output_line_open(const char *name, bool active_low, uint64_t box_lines,
                     struct output_line **line);

int output_line_set(struct output_line *line, bool active);

/* NULL is ignored. */
void output_line_close(struct output_line *line);

#endif
