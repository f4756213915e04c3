#include "formats/codec/text/text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/arith.h"
#include "base/utf8.h"

char *snug_put_utf8(char *to, uint32_t code_point)
{
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *to++ = (char)(LEADS[more] | code_point >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code_point >> 6 * more & 0x3f));
    return to;
}

size_t snug_utf8_length(const char *at)
{
    if ((uint8_t)*at < 0x80)
        return 1;
    struct character character = snug_character_at(at);
    return character.is_valid ? character.length : 0;
}

bool snug_spells(const char *text, size_t length, const char *lower)
{
    size_t i = 0;
    for (; i < length && lower[i]; i++)
        if (ascii_lower(text[i]) != lower[i])
            return false;
    return i == length && !lower[i];
}

struct encoding {
    const char *name; /* NULL for UTF-8. */
    const char *mark;
    size_t mark_size;
};

static struct encoding encoding_of(struct bytes bytes)
{
    static const struct encoding MARKED[] = {{"UTF-32LE", "\xff\xfe\0\0", 4},
                                             {"UTF-32BE", "\0\0\xfe\xff", 4},
                                             {"UTF-16LE", "\xff\xfe", 2},
                                             {"UTF-16BE", "\xfe\xff", 2},
                                             {NULL, "\xef\xbb\xbf", 3}};
    for (size_t i = 0; i < COUNT_OF(MARKED); i++)
        if (bytes.size >= MARKED[i].mark_size &&
            memcmp(bytes.at, MARKED[i].mark, MARKED[i].mark_size) == 0)
            return MARKED[i];
    const uint8_t *at = bytes.at;
    if (bytes.size >= 4 && !at[0] != !at[1] && !at[0] == !at[2] && !at[1] == !at[3])
        return (struct encoding){.name = at[0] ? "UTF-16LE" : "UTF-16BE"};
    return (struct encoding){0};
}

static snug_status transcode(struct pool *pool, struct bytes bytes, const char *encoding,
                             struct text *text, snug_error *err)
{
    enum {
        MOST_GROWTH = 3
    };
    char *from = (char *)text->begin, *to;
    size_t left = (size_t)(text->end - text->begin), room = MOST_GROWTH * left;
    NEED(to = snug_alloc(pool, left + 1, MOST_GROWTH));
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return BAD_INPUT(err, "%s: this system cannot read %s: save the file as UTF-8", text->name,
                         encoding);
    text->begin = to;
    int trouble = iconv(converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
    iconv_close(converter);
    text->end = to;
    if (trouble == EINVAL)
        return BAD_INPUT(err, "%s: the text ends within a character: is it truncated?", text->name);
    if (trouble)
        return BAD_INPUT(err, "%s: byte %zu is not text in %s: save the file as UTF-8", text->name,
                         bytes.size - left, encoding);
    return SNUG_OK;
}

snug_status snug_decode_text(struct pool *pool, const char *name, struct bytes bytes,
                             struct text *text, snug_error *err)
{
    struct encoding encoding = encoding_of(bytes);
    const char *at = (const char *)bytes.at + encoding.mark_size;
    *text = (struct text){name, at, (const char *)bytes.at + bytes.size};
    for (size_t length = 1; !encoding.name && *at && length; at += length)
        length = snug_utf8_length(at);
    if (encoding.name || *at)
        TRY(transcode(pool, bytes, encoding.name ? encoding.name : "WINDOWS-1252", text, err));
    const char *nul = memchr(text->begin, 0, (size_t)(text->end - text->begin));
    return nul ? BAD_TEXT(text, nul, err, "a NUL is not text") : SNUG_OK;
}

static bool continues_character(char c)
{
    return (c & 0xc0) == 0x80;
}

static uint64_t count_characters(const char *from, const char *to)
{
    uint64_t count = 0;
    for (; from < to; from++)
        count += !continues_character(*from);
    return count;
}

snug_status snug_locate(snug_status status, const struct text *text, const char *at,
                        snug_error *err)
{
    enum {
        BEFORE = 48,
        SHOWN = 76
    };
    if (status != SNUG_BAD_INPUT && status != SNUG_FAULT)
        return status;
    const char *line = text->begin;
    err->line = 1;
    for (const char *c = text->begin; c < at; c++) {
        if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
            err->line++;
            line = c + 1;
        }
    }
    err->column = count_characters(line, at) + 1;
    const char *first = at - MIN(at - line, BEFORE);
    while (continues_character(*first))
        first++;
    size_t length = MIN(strcspn(first, "\r\n"), SHOWN);
    while (continues_character(first[length]))
        length--;
    for (size_t i = 0; i < length; i++)
        err->excerpt[i] = (char)(first[i] == '\t' ? ' ' : first[i]);
    err->excerpt[length] = '\0';
    err->caret = (uint32_t)count_characters(first, at);
    snug_error_prefix(err, "%.400s:%" PRIu64 ":%" PRIu64 ": ", text->name, err->line, err->column);
    return status;
}
