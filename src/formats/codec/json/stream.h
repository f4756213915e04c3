/* The JSON parser. It makes one pass, so a file may be too large to hold. Each call reads one
 * value.
 *
 * A fault in the text comes back with `line` and `column` set and only its cause in the message, so
 * that callers can say in front of it what they were reading. */
#ifndef SNUG_FORMATS_CODEC_JSON_STREAM_H
#define SNUG_FORMATS_CODEC_JSON_STREAM_H

#include "formats/codec/text/number.h"

enum {
    STREAM_BYTES = 1 << 16,
    MAX_KEY = 32
};

/* Gives the next `room` bytes, or fewer at the end. */
typedef snug_status (*pull_fn)(void *context, uint8_t *to, size_t room, size_t *count,
                               snug_error *err);

struct place {
    uint64_t line, column;
};

struct json_stream {
    const char *at, *end; /* A NUL is at `end`. */
    char *buffer;         /* Has room for STREAM_BYTES and the NUL. */
    pull_fn pull;         /* NULL once nothing follows `end`. */
    void *context;
    uint64_t end_offset, line, line_offset;
    snug_error *err;
};

typedef VEC(int64_t) integer_vec;

/* A stream over text that is all in memory. To read in pieces, put the text in `buffer` and set
 * `pull`. */
struct json_stream snug_json_stream(const char *begin, const char *end, snug_error *err);

/* Moves `at` to what comes next, past any space. */
snug_status snug_stream_peek(struct json_stream *stream);

static inline struct place place_in(const struct json_stream *stream)
{
    uint64_t offset = stream->end_offset - (uint64_t)(stream->end - stream->at);
    return (struct place){stream->line, offset - stream->line_offset + 1};
}

static inline snug_status placed(snug_status status, struct place place, snug_error *err)
{
    if (status == SNUG_BAD_INPUT)
        err->line = place.line, err->column = place.column;
    return status;
}

#define BAD_PLACE(place, err, ...) placed(BAD_INPUT(err, __VA_ARGS__), place, err)

/* The first enters a list or an object, and the second moves on after each item or member. `*more`
 * says whether another follows. */
snug_status snug_stream_enter(struct json_stream *stream, char opener, bool *more);
snug_status snug_stream_next(struct json_stream *stream, char closer, bool *more);

/* A member's key and its colon. Long keys are cut short. */
snug_status snug_stream_key(struct json_stream *stream, char key[MAX_KEY]);

/* Whether the next object has the key, looking no further than the first syntax error. */
bool snug_stream_finds_key(struct json_stream *stream, const char *key);

/* A string or an integer as text, cut short as keys are; any other value gives "". */
snug_status snug_stream_text(struct json_stream *stream, char *text, size_t room);

/* Moves `at` past the escape that starts there, and `to` past its UTF-8, of up to 4 bytes. If the
 * escape is wrong, `at` is left on the fault. */
bool snug_json_unescape(const char **at, char **to);

snug_status snug_stream_decimal(struct json_stream *stream, struct decimal *decimal);
snug_status snug_stream_integer(struct json_stream *stream, bool may_be_negative, int64_t *integer);

/* Appends a list of integers. After a failure, the vector's count is the index of the bad item. */
snug_status snug_stream_integers(struct json_stream *stream, bool may_be_negative,
                                 struct pool *pool, integer_vec *integers);

snug_status snug_stream_skip(struct json_stream *stream);
snug_status snug_stream_finish(struct json_stream *stream);

/* Puts "name:line:column: " before a fault in the text. */
snug_status snug_stream_locate(const struct json_stream *stream, const char *name,
                               snug_status status);

#endif
