#include "formats/hlo/scan.h"

#include "base/arith.h"

const char *snug_hlo_skip_space(const char *at)
{
    for (;;) {
        while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
            at++;
        if (*at != '/')
            return at;
        const char *end = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (!end && at[1] != '/')
            return at;
        at = end ? end + 2 : at + strcspn(at, "\r\n");
    }
}

static bool is_word_character(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || is_digit(c) || c == '_' || c == '.' || c == '-';
}

const char *snug_hlo_skip_word(const char *at)
{
    while (is_word_character(*at))
        at++;
    return at;
}

static const char *skip_string(const char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1];)
        at += 2;
    return *at == '"' ? at + 1 : NULL;
}

/* XLA prints a dictionary unquoted if its braces match. Other brackets in it need not match. */
static const char *skip_dictionary(const char *at)
{
    for (size_t depth = 0; at && *(at += strcspn(at, "\"{}"));) {
        if (*at == '"')
            at = skip_string(at);
        else if (*at++ == '{')
            depth++;
        else if (!--depth)
            return at;
    }
    return NULL;
}

/* The end of the value that starts at `at`; NULL if a bracket or a string is never closed. */
static const char *skip_value(const char *at, bool holds_dictionaries)
{
    for (size_t depth = 0; at;) {
        at += strcspn(at, depth ? "\"/([{}])" : "\"/([{}]), \t\r\n");
        const char *next = snug_hlo_skip_space(at);
        if (*at == '"')
            at = skip_string(at);
        else if (*at == '{' && depth && holds_dictionaries)
            at = skip_dictionary(at);
        else if (*at == '(' || *at == '[' || *at == '{')
            at++, depth++;
        else if (next > at &&
                 (depth || *next == '{')) /* A literal follows its shape after a space. */
            at = next;
        else if (*at == '/' && next == at)
            at++;
        else if (!depth || !*at)
            return depth ? NULL : at;
        else
            at++, depth--;
    }
    return NULL;
}

static const char *skip_value_of(struct slice key, const char *at)
{
    if (*at == '{' && spells(key, "backend_config"))
        return skip_dictionary(at);
    const char *end = skip_value(at, spells(key, "frontend_attributes"));
    bool is_scalar = spells(key, "literal") && strncmp(snug_hlo_skip_word(at), "[]", 2) == 0;
    return end && is_scalar ? skip_value(snug_hlo_skip_space(end), false) : end;
}

struct slice snug_hlo_attribute(struct slice attributes, const char *key)
{
    const char *at = attributes.begin;
    if (at && at < attributes.end && *at == '{')
        at++;
    while (at && at < attributes.end) {
        at = snug_hlo_skip_space(at);
        at = snug_hlo_skip_space(at + (*at == ','));
        struct slice name = {at, snug_hlo_skip_word(at)};
        if (at >= attributes.end || *(at = snug_hlo_skip_space(name.end)) != '=')
            break;
        struct slice value = {snug_hlo_skip_space(at + 1), NULL};
        at = value.end = skip_value_of(name, value.begin);
        if (at && spells(name, key))
            return value;
    }
    return (struct slice){NULL, NULL};
}

bool snug_hlo_take_word(struct scanner *scanner, const char *word)
{
    size_t length = strlen(word);
    bool found = *scanner->at == *word && strncmp(scanner->at, word, length) == 0 &&
                 !is_word_character(scanner->at[length]);
    if (found)
        advance_to(scanner, scanner->at + length);
    return found;
}

snug_status snug_hlo_expected(const struct scanner *scanner, const char *what)
{
    if (!*scanner->at)
        return BAD_HLO(scanner, scanner->at, "the file ends where %s should come: is it truncated?",
                       what);
    return BAD_HLO(scanner, scanner->at, "%s should come here", what);
}

snug_status snug_hlo_expect(struct scanner *scanner, char mark)
{
    return take(scanner, mark) ? SNUG_OK
                               : snug_hlo_expected(scanner, (char[]){'\'', mark, '\'', '\0'});
}

snug_status snug_hlo_name(struct scanner *scanner, const char *what, struct slice *name)
{
    name->begin = scanner->at + (*scanner->at == '%');
    name->end = snug_hlo_skip_word(name->begin);
    if (name->end == name->begin)
        return snug_hlo_expected(scanner, what);
    advance_to(scanner, name->end);
    return SNUG_OK;
}

snug_status snug_hlo_number(struct scanner *scanner, uint64_t *number)
{
    const char *at = scanner->at;
    for (*number = 0; is_digit(*at); at++)
        *number = saturating_add(saturating_mul(*number, 10), (uint64_t)(*at - '0'));
    if (at == scanner->at)
        return snug_hlo_expected(scanner, "a number");
    if (*number > MAX_BYTES)
        return BAD_HLO(scanner, scanner->at, "this number is too large");
    advance_to(scanner, at);
    return SNUG_OK;
}

snug_status snug_hlo_value(struct scanner *scanner, struct slice key, struct slice *value)
{
    *value = (struct slice){scanner->at, skip_value_of(key, scanner->at)};
    if (!value->end)
        return BAD_HLO(scanner, scanner->at,
                       "a bracket or a quote in this is never closed: is the file truncated?");
    if (value->end == value->begin)
        return snug_hlo_expected(scanner, "a value");
    advance_to(scanner, value->end);
    return SNUG_OK;
}

snug_status snug_hlo_index(struct scanner *scanner, const struct shape *shape, uint32_t *node)
{
    TRY(snug_hlo_expect(scanner, '{'));
    for (*node = 0; !take(scanner, '}'); take(scanner, ',')) {
        const char *place = scanner->at;
        uint64_t index;
        TRY(snug_hlo_number(scanner, &index));
        if (element_node(shape + *node, index) == SNUG_NONE)
            return BAD_HLO(scanner, place, "the shape has no element %" PRIu64 " here", index);
        *node += element_node(shape + *node, index);
    }
    return SNUG_OK;
}
