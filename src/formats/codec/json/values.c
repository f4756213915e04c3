/* Reads values out of text that stream.c has already validated. */
#include <string.h>

#include "base/arith.h"
#include "formats/codec/json/json.h"
#include "formats/codec/json/stream.h"
#include "formats/codec/text/spelling.h"

snug_status snug_json_open(const struct json *json, json_value *root)
{
    struct json_stream stream = snug_json_stream(json->text->begin, json->text->end, json->err);
    TRY(snug_stream_peek(&stream));
    *root = stream.at;
    snug_status status = snug_stream_skip(&stream);
    if (status == SNUG_OK)
        status = snug_stream_finish(&stream);
    return snug_locate(status, json->text, stream.at, json->err);
}

static const char *past_string(const char *at)
{
    while (*++at != '"')
        if (*at == '\\')
            at++;
    return at + 1;
}

static const char *past_value(json_value at)
{
    static const bool MATTERS[256] = {
        ['"'] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    if (!MATTERS[(uint8_t)*at])
        return at + strcspn(at, ",]} \t\r\n");
    size_t depth = 0;
    do {
        while (!MATTERS[(uint8_t)*at])
            at++;
        if (*at == '"') {
            at = past_string(at);
        } else {
            depth = *at == '[' || *at == '{' ? depth + 1 : depth - 1;
            at++;
        }
    } while (depth);
    return at;
}

json_value snug_json_next(json_value item)
{
    const char *at = skip_json_space(past_value(item));
    return *at == ',' ? skip_json_space(at + 1) : NULL;
}

static json_value first_inside(json_value container)
{
    const char *at = skip_json_space(container + 1);
    return *at == ']' || *at == '}' ? NULL : at;
}

snug_status snug_json_list(const struct json *json, json_value list, const char *what,
                           json_value *first)
{
    *first = NULL;
    if (is_json_null(list))
        return SNUG_OK;
    if (*list != '[')
        return BAD_JSON(json, list, "%s must be a list", what);
    *first = first_inside(list);
    return SNUG_OK;
}

/* `to` has room for the quoted text. */
static void decode_string(json_value value, char *to)
{
    for (const char *at = value + 1; *at != '"';) {
        if (*at == '\\')
            snug_json_unescape(&at, &to);
        else
            *to++ = *at++;
    }
    *to = '\0';
}

snug_status snug_json_string(const struct json *json, json_value value, const char *what,
                             const char **string)
{
    if (is_json_null(value))
        return SNUG_OK;
    if (*value != '"')
        return BAD_JSON(json, value, "%s must be a string", what);
    char *decoded = snug_alloc_small(json->pool, (size_t)(past_string(value) - value));
    NEED(decoded);
    decode_string(value, decoded);
    *string = decoded;
    return SNUG_OK;
}

/* The index of the string among `words`; that of their closing NULL if it is not there. */
static size_t find_word(json_value string, const char *const *words)
{
    char decoded[160] = "";
    size_t index = 0;
    if ((size_t)(past_string(string) - string) <= sizeof decoded)
        decode_string(string, decoded);
    while (words[index] && (*words[index] != *decoded || strcmp(words[index], decoded) != 0))
        index++;
    return index;
}

static const char *list_words(struct pool *pool, const char *const *words)
{
    const char *listed = words[0];
    for (size_t i = 1; listed && words[i]; i++)
        listed = snug_format(pool, "%s, %s", listed, words[i]);
    return listed;
}

static json_value value_of(json_value key)
{
    return skip_json_space(skip_json_space(past_string(key)) + 1);
}

snug_status snug_json_refuse_others(const struct json *json, json_value object, const char *what,
                                    const char *const *keys)
{
    for (json_value key = *object == '{' ? first_inside(object) : NULL; key;
         key = snug_json_next(value_of(key))) {
        if (keys[find_word(key, keys)])
            continue;
        const char *listed = list_words(json->pool, keys);
        NEED(listed);
        return BAD_JSON(json, key, "%s has the unknown key %.*s; the keys are: %s", what,
                        (int)MIN(past_string(key) - key, 200), key, listed);
    }
    return SNUG_OK;
}

/* The index of an absent key that `key` looks like; that of the closing NULL if there is none. */
static size_t find_meant(json_value key, const char *const *keys, size_t required,
                         const json_value *values)
{
    size_t length = (size_t)(past_string(key) - key) - 2, i = 0;
    while (keys[i] && (values[i] || !snug_misspells(key + 1, length, keys[i], i < required)))
        i++;
    return i;
}

/* An unknown key is ignored, unless it looks like one that is absent. */
static snug_status refuse_typos(const struct json *json, json_value key, const char *what,
                                const char *const *keys, size_t required, const json_value *values)
{
    for (; key; key = snug_json_next(value_of(key))) {
        size_t meant = find_meant(key, keys, required, values);
        if (keys[meant] && !keys[find_word(key, keys)])
            return BAD_JSON(json, key, "%s has no \"%s\", but has %.*s: %s", what, keys[meant],
                            (int)MIN(past_string(key) - key, 200), key,
                            advice_on_typo(meant < required));
    }
    return SNUG_OK;
}

snug_status snug_json_members(const struct json *json, json_value object, const char *what,
                              const char *const *keys, size_t required, json_value *values)
{
    /* The first key that looks misspelt. It is innocent if the key that it resembles comes later.
     */
    json_value suspect = NULL;
    for (size_t i = 0; keys[i]; i++)
        values[i] = NULL;
    if (*object != '{')
        return BAD_JSON(json, object, "%s must be an object", what);
    for (json_value key = first_inside(object); key;) {
        json_value value = value_of(key);
        size_t index = find_word(key, keys);
        if (keys[index] && values[index])
            return BAD_JSON(json, key, "%s has \"%s\" twice", what, keys[index]);
        if (keys[index] && !is_json_null(value))
            values[index] = value;
        if (!keys[index] && !suspect && keys[find_meant(key, keys, required, values)])
            suspect = key;
        key = snug_json_next(value);
    }
    TRY(refuse_typos(json, suspect, what, keys, required, values));
    for (size_t i = 0; i < required; i++)
        if (!values[i])
            return BAD_JSON(json, object, "%s has no \"%s\"", what, keys[i]);
    return SNUG_OK;
}

snug_status snug_json_choice(const struct json *json, json_value value, const char *what,
                             const char *const *choices, unsigned *choice)
{
    if (is_json_null(value))
        return SNUG_OK;
    if (*value == '"' && choices[find_word(value, choices)]) {
        *choice = (unsigned)find_word(value, choices);
        return SNUG_OK;
    }
    const char *listed = list_words(json->pool, choices);
    NEED(listed);
    return BAD_JSON(json, value, "%s must be one of: %s", what, listed);
}

static snug_status read_decimal(const struct json *json, json_value value, const char *what,
                                struct decimal *decimal)
{
    if (!snug_read_decimal(value, past_value(value), decimal))
        return BAD_JSON(json, value, "%s must be a number", what);
    return SNUG_OK;
}

snug_status snug_json_signed(const struct json *json, json_value value, const char *what,
                             int64_t *integer)
{
    struct decimal decimal;
    if (!value)
        return SNUG_OK;
    TRY(read_decimal(json, value, what, &decimal));
    const char *trouble = snug_decimal_to_integer(&decimal, integer);
    return trouble ? BAD_JSON(json, value, "%s %s: %.*s", what, trouble,
                              (int)MIN(past_value(value) - value, 40), value)
                   : SNUG_OK;
}

snug_status snug_json_unsigned(const struct json *json, json_value value, const char *what,
                               uint64_t limit, uint64_t *integer)
{
    int64_t read = 0;
    if (!value)
        return SNUG_OK;
    TRY(snug_json_signed(json, value, what, &read));
    if (read < 0)
        return BAD_JSON(json, value, "%s must not be negative", what);
    if ((uint64_t)read > limit)
        return BAD_JSON(json, value, "%s is too large: the most is %" PRIu64, what, limit);
    *integer = (uint64_t)read;
    return SNUG_OK;
}

snug_status snug_json_real(const struct json *json, json_value value, const char *what,
                           double *real)
{
    struct decimal decimal;
    if (!value)
        return SNUG_OK;
    TRY(read_decimal(json, value, what, &decimal));
    *real = snug_decimal_to_real(&decimal);
    return SNUG_OK;
}

snug_status snug_json_bool(const struct json *json, json_value value, const char *what, bool *flag)
{
    if (!value)
        return SNUG_OK;
    if (*value != 't' && *value != 'f')
        return BAD_JSON(json, value, "%s must be true or false", what);
    *flag = *value == 't';
    return SNUG_OK;
}

snug_status snug_json_format(const struct json *json, json_value root, uint64_t latest,
                             uint64_t *format)
{
    static const char *const KEYS[] = {"format", NULL};
    json_value value;
    *format = 1;
    TRY(snug_json_members(json, root, "the file", KEYS, 0, &value));
    TRY(snug_json_unsigned(json, value, "\"format\"", INT64_MAX, format));
    if (*format < 1 || *format > latest)
        return BAD_JSON(json, value,
                        "this is format %" PRIu64 ", and Snugfit " SNUG_VERSION
                        " reads formats 1 to %" PRIu64,
                        *format, latest);
    return SNUG_OK;
}
