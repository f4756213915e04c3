/* JSON without a tree: stream.h parses the text once, and a value is then a pointer into it.
 *
 * In the readers below, `what` names the value in messages. An absent value (NULL, as is a JSON
 * null) leaves the result as it was. */
#ifndef SNUG_FORMATS_CODEC_JSON_JSON_H
#define SNUG_FORMATS_CODEC_JSON_JSON_H

#include "formats/codec/text/out.h"
#include "formats/codec/text/text.h"

typedef const char *json_value;

struct json {
    struct pool *pool;
    const struct text *text;
    snug_error *err;
};

#define BAD_JSON(json, at, ...) BAD_TEXT((json)->text, at, (json)->err, __VA_ARGS__)

/* Gives an error that a builder returned the position of `at`. */
static inline snug_status json_locate(const struct json *json, json_value at, snug_status status)
{
    return snug_locate(status, json->text, at, json->err);
}

/* Validates the whole text. */
snug_status snug_json_open(const struct json *json, json_value *root);

/* Finds the values of `keys`, a list that ends with NULL. The first `required` keys must be there.
 * Other keys are ignored, unless they look like a misspelling of one of these. */
snug_status snug_json_members(const struct json *json, json_value object, const char *what,
                              const char *const *keys, size_t required, json_value *values);

/* Refuses a key that is not among `keys`. */
snug_status snug_json_refuse_others(const struct json *json, json_value object, const char *what,
                                    const char *const *keys);

/* The first item, or NULL. */
snug_status snug_json_list(const struct json *json, json_value list, const char *what,
                           json_value *first);
json_value snug_json_next(json_value item);

/* The string comes from the pool. */
snug_status snug_json_string(const struct json *json, json_value value, const char *what,
                             const char **string);
snug_status snug_json_signed(const struct json *json, json_value value, const char *what,
                             int64_t *integer);
snug_status snug_json_unsigned(const struct json *json, json_value value, const char *what,
                               uint64_t limit, uint64_t *integer);
snug_status snug_json_real(const struct json *json, json_value value, const char *what,
                           double *real);
snug_status snug_json_bool(const struct json *json, json_value value, const char *what, bool *flag);

/* The index of the string in `choices`, which ends with NULL. */
snug_status snug_json_choice(const struct json *json, json_value value, const char *what,
                             const char *const *choices, unsigned *choice);

/* Reads the file's "format", which is 1 if absent. Refuses one that is not 1 to `latest`. */
snug_status snug_json_format(const struct json *json, json_value root, uint64_t latest,
                             uint64_t *format);

static inline bool is_json_null(json_value value)
{
    return !value || *value == 'n';
}

static inline const char *skip_json_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* A byte that is not valid UTF-8 is read as Latin-1. */
void snug_put_json_string(struct out *out, const char *string);
void snug_put_json_real(struct out *out, double real);

#endif
