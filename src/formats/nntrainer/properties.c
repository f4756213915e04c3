/* Parses property values as numbers, lists, flags and choices. */
#include <string.h>

#include "formats/codec/text/number.h"
#include "formats/codec/text/spelling.h"
#include "formats/nntrainer/sections.h"

const char *snug_ini_name(struct pool *pool, struct ini_span span)
{
    char *name = snug_copy_text(pool, span.begin, span_length(span));
    for (char *at = name; at && *at; at++)
        *at = ascii_lower(*at);
    return name;
}

/* If a key repeats, the last value counts. */
struct ini_span snug_ini_value(const struct ini_cursor *cursor, const char *key)
{
    const struct section *section = cursor->section;
    for (size_t i = section->properties.count; i-- > 0;)
        if (span_spells(section->properties.at[i].key, key))
            return section->properties.at[i].value;
    return (struct ini_span){NULL, NULL};
}

const char *snug_ini_place(const struct ini_cursor *cursor, const char *key)
{
    const char *value = snug_ini_value(cursor, key).begin;
    return value ? value : cursor->section->name.begin;
}

snug_status snug_ini_refuse_typos(struct ini_cursor *cursor, const char *key, bool is_required)
{
    if (snug_ini_value(cursor, key).begin)
        return SNUG_OK;
    FOR_EACH (const struct property, other, cursor->section->properties)
        if (snug_misspells(other->key.begin, span_length(other->key), key, false))
            return REFUSE_AT(cursor, other->key.begin, "%s is missing, but there is '%.*s': %s",
                             key, SHOWN(other->key), advice_on_typo(is_required));
    return SNUG_OK;
}

snug_status snug_ini_require(struct ini_cursor *cursor, const char *key)
{
    TRY(snug_ini_refuse_typos(cursor, key, true));
    return snug_ini_value(cursor, key).begin ? SNUG_OK : REFUSE(cursor, key, "%s is missing", key);
}

uint32_t snug_ini_find_word(const char *words, struct ini_span word)
{
    for (uint32_t position = 0; *words; position++) {
        size_t length = strcspn(words, " "), same = 0;
        while (same < length && same < span_length(word) &&
               ascii_lower(word.begin[same]) == words[same])
            same++;
        if (same == length && same == span_length(word))
            return position;
        words += length + (words[length] == ' ');
    }
    return SNUG_NONE;
}

snug_status snug_ini_allow_keys(struct ini_cursor *cursor, const char *keys, const char *more_keys)
{
    for (size_t i = 0; i < cursor->section->properties.count; i++) {
        struct ini_span key = cursor->section->properties.at[i].key;
        if (snug_ini_find_word(keys, key) == SNUG_NONE &&
            snug_ini_find_word(more_keys, key) == SNUG_NONE)
            return REFUSE_AT(cursor, key.begin, "it has no property '%.*s'%s%s", SHOWN(key),
                             *keys ? "; its own are: " : "", keys);
    }
    return SNUG_OK;
}

snug_status snug_ini_choice(struct ini_cursor *cursor, const char *key, const char *words,
                            uint32_t *choice)
{
    struct ini_span value = snug_ini_value(cursor, key);
    if (value.begin && (*choice = snug_ini_find_word(words, value)) == SNUG_NONE)
        return REFUSE(cursor, key, "%s cannot be '%.*s'; it may be: %s", key, SHOWN(value), words);
    return SNUG_OK;
}

snug_status snug_ini_flag(struct ini_cursor *cursor, const char *key, bool *flag)
{
    uint32_t choice = *flag;
    TRY(snug_ini_choice(cursor, key, "false true", &choice));
    *flag = choice;
    return SNUG_OK;
}

struct ini_span snug_ini_next_item(struct ini_span *list, char separator)
{
    const char *end = memchr(list->begin, separator, span_length(*list));
    struct ini_span item = {list->begin, end ? end : list->end};
    list->begin = end ? end + 1 : NULL;
    item = snug_ini_trim(item);
    /* A list may stand in brackets. */
    item.begin += separator == ',' && span_length(item) && *item.begin == '[';
    item.end -= separator == ',' && span_length(item) && item.end[-1] == ']';
    return snug_ini_trim(item);
}

snug_status snug_ini_integer(struct ini_cursor *cursor, const char *key, struct ini_span item,
                             struct ini_range range, int64_t *number)
{
    struct decimal decimal;
    bool is_number = snug_read_decimal(item.begin, item.end, &decimal);
    if (is_number && decimal.is_ambiguous)
        return REFUSE_AT(cursor, item.begin, "%s: '%.*s' " AMBIGUOUS, key, SHOWN(item));
    if (!is_number || snug_decimal_to_integer(&decimal, number) || *number < range.least ||
        *number > range.most)
        return REFUSE_AT(cursor, item.begin,
                         "%s: '%.*s' is not a whole number from %" PRId64 " to %" PRId64, key,
                         SHOWN(item), range.least, range.most);
    return SNUG_OK;
}

snug_status snug_ini_list(struct ini_cursor *cursor, const char *key, struct ini_range range,
                          size_t room, int64_t *numbers, size_t *count)
{
    struct ini_span list = snug_ini_value(cursor, key);
    for (*count = 0; list.begin; ++*count) {
        if (*count == room)
            return REFUSE(cursor, key, "%s has too many numbers: the most is %zu", key, room);
        TRY(snug_ini_integer(cursor, key, snug_ini_next_item(&list, ','), range, &numbers[*count]));
    }
    return SNUG_OK;
}

snug_status snug_ini_numbers(struct ini_cursor *cursor, const char *key, struct ini_range range,
                             size_t count, int64_t *numbers)
{
    size_t found;
    TRY(snug_ini_list(cursor, key, range, count, numbers, &found));
    if (found && found < count)
        return REFUSE(cursor, key, "%s needs %zu numbers with commas between", key, count);
    return SNUG_OK;
}

snug_status snug_ini_size(struct ini_cursor *cursor, const char *key, int64_t *size)
{
    *size = 1;
    TRY(snug_ini_require(cursor, key));
    return snug_ini_numbers(cursor, key, POSITIVE, 1, size);
}
