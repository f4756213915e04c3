#include "terminal.h"

#include <stdbool.h>
#include <stdint.h>

/* In bytes; 0 for a byte that starts no character. */
static size_t length_at(const unsigned char *at)
{
    size_t length = *at < 0x80 ? 1 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static bool is_control(const unsigned char *at, size_t length)
{
    static const uint32_t RANGES[][2] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                                         {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
    uint32_t point = length == 1 ? *at : *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | (at[i] & 0x3fU);
    for (size_t i = 0; i < sizeof RANGES / sizeof *RANGES; i++)
        if (RANGES[i][0] <= point && point <= RANGES[i][1])
            return true;
    return false;
}

void print_line(FILE *stream, const char *lead, const char *text)
{
    fputs(lead, stream);
    while (*text) {
        size_t length = length_at((const unsigned char *)text);
        if (length && !is_control((const unsigned char *)text, length))
            fwrite(text, 1, length, stream);
        else
            fputc('?', stream);
        text += length ? length : 1;
    }
    fputc('\n', stream);
}
