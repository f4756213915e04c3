/* Decodes input text to UTF-8, and makes errors that point into it. */
#ifndef SNUG_FORMATS_CODEC_TEXT_TEXT_H
#define SNUG_FORMATS_CODEC_TEXT_TEXT_H

#include "base/pool.h"

struct bytes {
    const uint8_t *at; /* One more byte, a zero, follows the last. */
    size_t size;
};

struct text {
    const char *name;
    const char *begin, *end; /* The only NUL is at `end`. */
};

/* Reads UTF-8 and UTF-16 with or without a byte order mark, UTF-32 with one, and otherwise
 * Windows-1252. The text lies in `bytes` or in `pool`. */
snug_status snug_decode_text(struct pool *pool, const char *name, struct bytes bytes,
                             struct text *text, snug_error *err);

/* Writes up to 4 bytes, and returns their end. */
char *snug_put_utf8(char *to, uint32_t code_point);

/* The length of the valid character at `at`, or 0. */
size_t snug_utf8_length(const char *at);

/* If `status` is bad input or a fault, gives the message its place: "name:line:column: ". */
snug_status snug_locate(snug_status status, const struct text *text, const char *at,
                        snug_error *err);

#define BAD_TEXT(text, at, err, ...)                                                               \
    (snug_locate(BAD_INPUT(err, __VA_ARGS__), text, at, err), SNUG_BAD_INPUT)

/* Compares ASCII letters without their case, whatever the locale. `lower` is in lower case. */
bool snug_spells(const char *text, size_t length, const char *lower);

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

#endif
