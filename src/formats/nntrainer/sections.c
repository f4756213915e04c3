/* Parses INI syntax: headers, properties, comments, quotes and continued lines. */
#include "formats/nntrainer/sections.h"

#include <string.h>

#define LINE_ENDS "\r\n"
#define COMMENTS "#;"

static const char NO_BREAK_SPACE[] = "\xc2\xa0";

static const char *skip_blanks(const char *at)
{
    for (at += strspn(at, " \t"); strncmp(at, NO_BREAK_SPACE, 2) == 0; at += strspn(at, " \t"))
        at += 2;
    return at;
}

static bool ends_content(char c)
{
    return strchr(COMMENTS LINE_ENDS, c) != NULL;
}

static const char *next_line(const char *at)
{
    at += strcspn(at, LINE_ENDS);
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : *at != '\0');
}

/* Within a value, a backslash can only be the one that continues a line. */
struct ini_span snug_ini_trim(struct ini_span span)
{
    static const char BLANKS[] = " \t\\" LINE_ENDS;
    while (span.begin < span.end) {
        if (strchr(BLANKS, *span.begin))
            span.begin++;
        else if (strchr(BLANKS, span.end[-1]))
            span.end--;
        else if (span_length(span) >= 2 && memcmp(span.begin, NO_BREAK_SPACE, 2) == 0)
            span.begin += 2;
        else if (span_length(span) >= 2 && memcmp(span.end - 2, NO_BREAK_SPACE, 2) == 0)
            span.end -= 2;
        else
            break;
    }
    return span;
}

bool snug_ini_starts_with_section(const struct text *text)
{
    const char *at = skip_blanks(text->begin);
    while (*at && ends_content(*at))
        at = skip_blanks(next_line(at));
    if (*at != '[')
        return false;
    at += strcspn(at, "]{\"," LINE_ENDS);
    return *at == ']' && ends_content(*skip_blanks(at + 1));
}

struct ini_parser {
    struct ini_cursor *cursor;
    const char *at;
    size_t line;
};

/* Reads up to the closing character, which must end the line's content. */
static snug_status read_enclosed(struct ini_parser *parser, char closer, struct ini_span *inside)
{
    const char stops[] = {closer, '\r', '\n', '\0'};
    const char *begin = parser->at + 1, *end = begin + strcspn(begin, stops);
    if (*end != closer)
        return REFUSE_AT(parser->cursor, parser->at, "this %c is never closed", *parser->at);
    parser->at = skip_blanks(end + 1);
    if (!ends_content(*parser->at))
        return REFUSE_AT(parser->cursor, parser->at, "only a comment may follow the closing %c",
                         closer);
    *inside = snug_ini_trim((struct ini_span){begin, end});
    return SNUG_OK;
}

static snug_status read_value(struct ini_parser *parser, struct ini_span *value)
{
    const char *begin = parser->at;
    if (*begin == '"' || *begin == '\'')
        return read_enclosed(parser, *begin, value);
    while (!ends_content(*parser->at)) {
        const char *after = *parser->at == '\\' ? skip_blanks(parser->at + 1) : "";
        bool continues = *after == '\r' || *after == '\n';
        parser->at = continues ? next_line(after) : parser->at + 1;
        parser->line += continues;
    }
    *value = snug_ini_trim((struct ini_span){begin, parser->at});
    return SNUG_OK;
}

static snug_status read_property(struct ini_parser *parser, struct section *section)
{
    const char *equals = parser->at + strcspn(parser->at, "=" COMMENTS LINE_ENDS);
    struct property property = {.key = snug_ini_trim((struct ini_span){parser->at, equals})};
    if (*equals != '=' || !span_length(property.key))
        return REFUSE_AT(parser->cursor, parser->at, "expected [section] or key = value");
    if (!section)
        return REFUSE_AT(parser->cursor, parser->at, "this property comes before any [section]");
    parser->at = skip_blanks(equals + 1);
    TRY(read_value(parser, &property.value));
    PUSH(parser->cursor->pool, section->properties, property);
    return SNUG_OK;
}

static snug_status read_header(struct ini_parser *parser, section_vec *sections)
{
    struct section section = {.text = parser->cursor->text, .line = parser->line};
    parser->cursor->section = NULL;
    TRY(read_enclosed(parser, ']', &section.name));
    PUSH(parser->cursor->pool, *sections, section);
    enter_section(parser->cursor, &sections->at[sections->count - 1]);
    return SNUG_OK;
}

snug_status snug_ini_parse(struct ini_cursor *cursor, const struct text *text,
                           section_vec *sections)
{
    struct ini_parser parser = {cursor, text->begin, 1};
    *cursor = (struct ini_cursor){cursor->pool, cursor->err, NULL, text, text->begin};
    for (; *parser.at; parser.at = next_line(parser.at), parser.line++) {
        parser.at = skip_blanks(parser.at);
        if (*parser.at == '[')
            TRY(read_header(&parser, sections));
        else if (!ends_content(*parser.at))
            TRY(read_property(&parser,
                              sections->count ? &sections->at[sections->count - 1] : NULL));
    }
    *cursor = (struct ini_cursor){cursor->pool, cursor->err, NULL, text, text->begin};
    return SNUG_OK;
}
