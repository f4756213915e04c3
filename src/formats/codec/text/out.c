#include "formats/codec/text/out.h"

#include <stdio.h>
#include <string.h>

static void send(struct out *out, const void *data, size_t size)
{
    if (size && !out->failed)
        out->failed = !out->sink(out->context, data, size);
}

bool snug_flush(struct out *out)
{
    send(out, out->buffer, out->used);
    out->used = 0;
    return !out->failed;
}

void snug_put_bytes(struct out *out, const void *data, size_t size)
{
    if (size > sizeof out->buffer - out->used)
        snug_flush(out);
    if (size > sizeof out->buffer) {
        send(out, data, size);
    } else if (size) {
        memcpy(out->buffer + out->used, data, size);
        out->used += size;
    }
}

void snug_put(struct out *out, const char *text)
{
    snug_put_bytes(out, text, strlen(text));
}

void snug_put_unsigned(struct out *out, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    snug_put_bytes(out, digits + first, sizeof digits - first);
}

void snug_put_signed(struct out *out, int64_t value)
{
    if (value < 0)
        snug_put(out, "-");
    snug_put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void snug_put_format(struct out *out, const char *format, ...)
{
    char piece[1001];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    snug_put(out, piece);
}
