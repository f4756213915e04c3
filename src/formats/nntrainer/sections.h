/* An INI file as sections of properties, and the values that properties may have. */
#ifndef SNUG_FORMATS_NNTRAINER_SECTIONS_H
#define SNUG_FORMATS_NNTRAINER_SECTIONS_H

#include "formats/codec/text/text.h"

struct ini_span {
    const char *begin, *end;
};

struct property {
    struct ini_span key, value;
};

struct section {
    const struct text *text;
    struct ini_span name;
    size_t line;
    VEC(struct property) properties;
};

typedef VEC(struct section) section_vec;

/* The current position in the file. An error is raised without a position, and gets this one once,
 * on its way out. */
struct ini_cursor {
    struct pool *pool;
    snug_error *err;
    const struct section *section; /* NULL outside a section. */
    const struct text *text;
    const char *at;
};

#define REFUSE_AT(cursor, place, ...)                                                              \
    ((cursor)->at = (place), BAD_INPUT((cursor)->err, __VA_ARGS__))
/* Points at the value of `key`, or else at the section's name. */
#define REFUSE(cursor, key, ...) REFUSE_AT(cursor, snug_ini_place(cursor, key), __VA_ARGS__)
/* The arguments for "%.*s". */
#define SHOWN(span) (int)(span_length(span) < 100 ? span_length(span) : 100), (span).begin

static inline size_t span_length(struct ini_span span)
{
    return (size_t)(span.end - span.begin);
}

static inline bool span_spells(struct ini_span span, const char *lower)
{
    return snug_spells(span.begin, span_length(span), lower);
}

static inline void enter_section(struct ini_cursor *cursor, const struct section *section)
{
    cursor->section = section;
    cursor->text = section->text;
    cursor->at = section->name.begin;
}

bool snug_ini_starts_with_section(const struct text *text);
snug_status snug_ini_parse(struct ini_cursor *cursor, const struct text *text,
                           section_vec *sections);
struct ini_span snug_ini_trim(struct ini_span span);

/* The functions below read the cursor's section. If a key is absent, the result is left
 * unchanged. */

/* `begin` is NULL if the key is absent. */
struct ini_span snug_ini_value(const struct ini_cursor *cursor, const char *key);
const char *snug_ini_place(const struct ini_cursor *cursor, const char *key);
/* For sections that ignore unknown keys. If `key` is absent, refuses a key that looks like a
 * misspelling of it. */
snug_status snug_ini_refuse_typos(struct ini_cursor *cursor, const char *key, bool is_required);
snug_status snug_ini_require(struct ini_cursor *cursor, const char *key);

/* The index of `word` in a list of words separated by single spaces, or SNUG_NONE. */
uint32_t snug_ini_find_word(const char *words, struct ini_span word);
snug_status snug_ini_allow_keys(struct ini_cursor *cursor, const char *keys, const char *more_keys);
snug_status snug_ini_choice(struct ini_cursor *cursor, const char *key, const char *words,
                            uint32_t *choice);
snug_status snug_ini_flag(struct ini_cursor *cursor, const char *key, bool *flag);

/* Takes an item off the front. After the last, the list's `begin` is NULL. */
struct ini_span snug_ini_next_item(struct ini_span *list, char separator);

struct ini_range {
    int64_t least, most;
};

/* Small enough that a sum of a few products of two dimensions fits in 63 bits. */
#define MAX_DIMENSION ((int64_t)1 << 30)
#define POSITIVE ((struct ini_range){1, MAX_DIMENSION})
#define NATURAL ((struct ini_range){0, MAX_DIMENSION})
#define AXES ((struct ini_range){1, 3})

snug_status snug_ini_integer(struct ini_cursor *cursor, const char *key, struct ini_span item,
                             struct ini_range range, int64_t *number);
/* Reads up to `room` numbers. `count` is 0 if the key is absent. */
snug_status snug_ini_list(struct ini_cursor *cursor, const char *key, struct ini_range range,
                          size_t room, int64_t *numbers, size_t *count);
snug_status snug_ini_numbers(struct ini_cursor *cursor, const char *key, struct ini_range range,
                             size_t count, int64_t *numbers);
/* A positive number that must be there. */
snug_status snug_ini_size(struct ini_cursor *cursor, const char *key, int64_t *size);

/* A copy in lower case, or NULL. */
const char *snug_ini_name(struct pool *pool, struct ini_span span);

#endif
