#include "formats/codec/json/stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "formats/codec/text/number.h"

enum {
    LOOKAHEAD = 512, /* No number may be as long. */
    SAFE_DIGITS = 19 /* This many digits cannot overflow 64 bits. */
};

struct json_stream snug_json_stream(const char *begin, const char *end, snug_error *err)
{
    if (strncmp(begin, "\xef\xbb\xbf", 3) == 0)
        begin += 3;
    return (struct json_stream){
        .at = begin, .end = end, .end_offset = (uint64_t)(end - begin), .line = 1, .err = err};
}

static snug_status refill(struct json_stream *stream)
{
    size_t kept = (size_t)(stream->end - stream->at), count = 0;
    memmove(stream->buffer, stream->at, kept);
    snug_status status = stream->pull(stream->context, (uint8_t *)stream->buffer + kept,
                                      STREAM_BYTES - kept, &count, stream->err);
    if (kept + count < STREAM_BYTES)
        stream->pull = NULL;
    stream->buffer[kept + count] = '\0';
    stream->at = stream->buffer;
    stream->end = stream->buffer + kept + count;
    stream->end_offset += count;
    return status;
}

static inline snug_status look_ahead(struct json_stream *stream)
{
    return stream->end - stream->at < LOOKAHEAD && stream->pull ? refill(stream) : SNUG_OK;
}

static inline snug_status peek(struct json_stream *stream)
{
    for (;; stream->at++) {
        TRY(look_ahead(stream));
        char c = *stream->at;
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return SNUG_OK;
        if (c == '\n' || (c == '\r' && stream->at[1] != '\n')) {
            stream->line_offset += place_in(stream).column;
            stream->line++;
        }
    }
}

snug_status snug_stream_peek(struct json_stream *stream)
{
    return peek(stream);
}

static snug_status expected(const struct json_stream *stream, const char *what)
{
    if (stream->at == stream->end)
        return BAD_PLACE(place_in(stream), stream->err,
                         "the file ends where %s should come: is it truncated?", what);
    bool is_comment = *stream->at == '/' && (stream->at[1] == '/' || stream->at[1] == '*');
    return BAD_PLACE(place_in(stream), stream->err, "%s should come here%s", what,
                     is_comment ? ": JSON has no comments" : "");
}

snug_status snug_stream_enter(struct json_stream *stream, char opener, bool *more)
{
    TRY(peek(stream));
    if (*stream->at != opener)
        return expected(stream, opener == '[' ? "a list" : "an object");
    stream->at++;
    TRY(peek(stream));
    *more = *stream->at != (opener == '[' ? ']' : '}');
    stream->at += !*more;
    return SNUG_OK;
}

static inline snug_status next(struct json_stream *stream, char closer, bool *more)
{
    TRY(peek(stream));
    *more = *stream->at == ',';
    if (!*more && *stream->at != closer)
        return expected(stream, closer == ']' ? "',' or ']'" : "',' or '}'");
    stream->at++;
    if (!*more)
        return SNUG_OK;
    TRY(peek(stream));
    if (*stream->at == closer)
        return BAD_PLACE(place_in(stream), stream->err, "JSON allows no comma before '%c'", closer);
    return SNUG_OK;
}

snug_status snug_stream_next(struct json_stream *stream, char closer, bool *more)
{
    return next(stream, closer, more);
}

/* Moves past the four digits of a \u escape, or to the first that is wrong. */
static bool read_hex(const char **at, uint32_t *unit)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++, ++*at) {
        if (!**at || !strchr("0123456789abcdefABCDEF", **at))
            return false;
        digits[i] = **at;
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

bool snug_json_unescape(const char **at, char **to)
{
    static const char LETTERS[] = "\"\\/bfnrtu", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = *++*at ? strchr(LETTERS, **at) : NULL;
    uint32_t point, low;
    if (!letter)
        return false;
    ++*at;
    if (*letter != 'u') {
        *(*to)++ = MEANINGS[letter - LETTERS];
        return true;
    }
    if (!read_hex(at, &point))
        return false;
    if (point >> 10 == 0x36 && strncmp(*at, "\\u", 2) == 0) { /* A surrogate pair. */
        const char *second = *at + 2;
        if (read_hex(&second, &low) && low >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
            *at = second;
        }
    }
    *to = snug_put_utf8(*to, !point || point >> 11 == 0x1b ? 0xfffd : point);
    return true;
}

/* Keeps as many of the string's bytes as there is room for. */
static snug_status read_string(struct json_stream *stream, char *start, size_t room)
{
    size_t length = 0;
    for (stream->at++;;) {
        const char *at = stream->at; /* Plain ASCII, which is nearly all, needs no more care. */
        for (; (int8_t)*at >= ' ' && *at != '"' && *at != '\\'; at++)
            if (length < room - 1)
                start[length++] = *at;
        stream->at = at;
        TRY(look_ahead(stream));
        char c = *stream->at;
        if (c == '"')
            break;
        if ((uint8_t)c < 0x20)
            return expected(stream, "the quote that closes the string");
        if (c == '\\') {
            char bytes[4], *end = bytes;
            if (!snug_json_unescape(&stream->at, &end))
                return expected(stream, stream->at[-1] == '\\'
                                            ? "an escape, such as \\\\ for a backslash,"
                                            : "a hexadecimal digit");
            for (const char *byte = bytes; byte < end && length < room - 1; byte++)
                start[length++] = *byte;
            continue;
        }
        stream->line_offset += (c & 0xc0) == 0x80; /* Columns count characters. */
        if (length < room - 1)
            start[length++] = c;
        stream->at++;
    }
    start[length] = '\0';
    stream->at++;
    return SNUG_OK;
}

snug_status snug_stream_key(struct json_stream *stream, char key[MAX_KEY])
{
    if (*stream->at != '"')
        return expected(stream, "a key in double quotes");
    TRY(read_string(stream, key, MAX_KEY));
    TRY(peek(stream));
    if (*stream->at != ':')
        return expected(stream, "':'");
    stream->at++;
    return peek(stream);
}

/* Leaves `at` on the number. */
static snug_status read_decimal(const struct json_stream *stream, const char *what,
                                struct decimal *decimal, int *length)
{
    size_t span = strspn(stream->at, "0123456789+-.eE");
    *length = (int)MIN(span, LOOKAHEAD);
    if (span >= LOOKAHEAD || (*stream->at != '-' && !is_digit(*stream->at)) ||
        !snug_read_decimal(stream->at, stream->at + span, decimal))
        return expected(stream, what);
    return SNUG_OK;
}

snug_status snug_stream_integer(struct json_stream *stream, bool may_be_negative, int64_t *integer)
{
    struct decimal decimal;
    int length;
    TRY(read_decimal(stream, "a whole number", &decimal, &length));
    const char *trouble = snug_decimal_to_integer(&decimal, integer);
    if (trouble || (*integer < 0 && !may_be_negative))
        return BAD_PLACE(place_in(stream), stream->err, "%.*s %s", MIN(length, 40), stream->at,
                         trouble ? trouble : "is negative");
    stream->at += length;
    return SNUG_OK;
}

snug_status snug_stream_decimal(struct json_stream *stream, struct decimal *decimal)
{
    int length;
    TRY(read_decimal(stream, "a number", decimal, &length));
    stream->at += length;
    return SNUG_OK;
}

snug_status snug_stream_text(struct json_stream *stream, char *text, size_t room)
{
    if (*stream->at != '"') {
        size_t length = MIN(strspn(stream->at, "-0123456789"), room - 1);
        memcpy(text, stream->at, length);
        text[length] = '\0';
        return snug_stream_skip(stream);
    }
    TRY(read_string(stream, text, room));
    for (char *at = text; *at; at += snug_utf8_length(at))
        if (!snug_utf8_length(at))
            *at = '?';
    return SNUG_OK;
}

/* The fast path for nearly every number of a large file: plain digits, below 2^63. */
static inline bool take_plain_integer(struct json_stream *stream, int64_t *integer)
{
    const char *at = stream->at;
    uint64_t value = 0;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    if (at == stream->at || at - stream->at > SAFE_DIGITS || value > INT64_MAX ||
        (*at != ',' && *at != ']'))
        return false;
    stream->at = at;
    *integer = (int64_t)value;
    return true;
}

snug_status snug_stream_integers(struct json_stream *stream, bool may_be_negative,
                                 struct pool *pool, integer_vec *integers)
{
    bool more;
    TRY(snug_stream_enter(stream, '[', &more));
    while (more) {
        int64_t integer;
        if (!take_plain_integer(stream, &integer))
            TRY(snug_stream_integer(stream, may_be_negative, &integer));
        PUSH(pool, *integers, integer);
        TRY(next(stream, ']', &more));
    }
    return SNUG_OK;
}

/* JSON is stricter than snug_read_decimal: no leading zero, and a digit must follow the point. */
static bool is_json_number(const char *at)
{
    at += *at == '-';
    size_t digits = strspn(at, "0123456789");
    return (*at != '0' || digits == 1) && (at[digits] != '.' || is_digit(at[digits + 1]));
}

static snug_status skip_scalar(struct json_stream *stream)
{
    static const char *const WORDS[] = {"null", "true", "false"};
    struct decimal decimal;
    char start[MAX_KEY];
    int length;
    if (*stream->at == '"')
        return read_string(stream, start, sizeof start);
    for (size_t i = 0; i < COUNT_OF(WORDS) && !is_digit(*stream->at); i++) {
        if (strncmp(stream->at, WORDS[i], strlen(WORDS[i])) == 0) {
            stream->at += strlen(WORDS[i]);
            return SNUG_OK;
        }
    }
    TRY(read_decimal(stream, "a value", &decimal, &length));
    if (!is_json_number(stream->at))
        return expected(stream, "a number such as 7 or 0.5");
    stream->at += length;
    return SNUG_OK;
}

snug_status snug_stream_skip(struct json_stream *stream)
{
    char closers[MAX_JSON_DEPTH], key[MAX_KEY];
    size_t depth = 0;
    do {
        bool more = false;
        if (depth && closers[depth - 1] == '}')
            TRY(snug_stream_key(stream, key));
        char first = *stream->at;
        bool opens = first == '[' || first == '{';
        if (opens && depth == MAX_JSON_DEPTH)
            return BAD_PLACE(place_in(stream), stream->err,
                             "lists and objects nest more than %d deep", MAX_JSON_DEPTH);
        TRY(opens ? snug_stream_enter(stream, first, &more) : skip_scalar(stream));
        if (more)
            closers[depth++] = first == '[' ? ']' : '}';
        for (; depth && !more; depth -= !more)
            TRY(next(stream, closers[depth - 1], &more));
    } while (depth);
    return SNUG_OK;
}

snug_status snug_stream_finish(struct json_stream *stream)
{
    TRY(peek(stream));
    return stream->at == stream->end ? SNUG_OK : expected(stream, "the end of the file");
}

static snug_status find_key(struct json_stream *stream, const char *wanted, bool *found)
{
    char key[MAX_KEY];
    TRY(snug_stream_enter(stream, '{', found));
    while (*found) {
        TRY(snug_stream_key(stream, key));
        if (strcmp(key, wanted) == 0)
            break;
        TRY(snug_stream_skip(stream));
        TRY(snug_stream_next(stream, '}', found));
    }
    return SNUG_OK;
}

bool snug_stream_finds_key(struct json_stream *stream, const char *key)
{
    bool found = false;
    return find_key(stream, key, &found) == SNUG_OK && found;
}

snug_status snug_stream_locate(const struct json_stream *stream, const char *name,
                               snug_status status)
{
    snug_error *err = stream->err;
    if (status == SNUG_BAD_INPUT && err->line)
        snug_error_prefix(err, "%.400s:%" PRIu64 ":%" PRIu64 ": ", name, err->line, err->column);
    return status;
}
