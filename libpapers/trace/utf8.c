/* Not mbrtowc(), which would follow the locale of the user's program. */
#include "utf8.h"

#include <stdbool.h>
#include <stdint.h>

static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    bool is_surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[length] || *code > 0x10FFFF || is_surrogate ? 0 : length;
}

size_t utf8_length(const char *text)
{
    uint32_t code;
    return decode(text, &code);
}

/* XML forbids U+FFFE and U+FFFF. */
size_t utf8_printable_length(const char *text)
{
    uint32_t code;
    size_t length = decode(text, &code);
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code | 1) == 0xFFFF ? 0 : length;
}

static void replace(char *text, size_t (*measure)(const char *))
{
    while (*text) {
        size_t length = *text >= ' ' && *text <= '~' ? 1 : measure(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

void utf8_repair(char *text)
{
    replace(text, utf8_length);
}

void text_make_printable(char *text)
{
    replace(text, utf8_printable_length);
}
