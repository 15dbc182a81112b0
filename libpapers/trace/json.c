#include "json.h"

#include "utf8.h"

void json_write_string(FILE *file, const char *text)
{
    putc('"', file);
    while (*text) {
        size_t length = utf8_length(text);
        if (length == 0)
            putc('?', file);
        else if (length > 2 || (utf8_printable_length(text) && *text != '"' && *text != '\\'))
            fwrite(text, 1, length, file);
        else /* a control character's code is its last byte */
            fprintf(file, "\\u%04x", (unsigned char)text[length - 1]);
        text += length ? length : 1;
    }
    putc('"', file);
}
