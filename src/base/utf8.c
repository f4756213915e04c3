#include "base/utf8.h"

#include <string.h>

struct character snug_character_at(const char *at)
{
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *byte = (const uint8_t *)at;
    struct character alone = {byte[0], 1, byte[0] < 0x80};
    if (byte[0] < 0xc0 || byte[0] >= 0xf8)
        return alone;
    uint32_t length = byte[0] < 0xe0 ? 2 : byte[0] < 0xf0 ? 3 : 4;
    uint32_t point = byte[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return alone;
        point = point << 6 | (byte[i] & 0x3fU);
    }
    bool is_valid = point >= LEAST[length] && point <= 0x10ffff && point >> 11 != 0x1b;
    return is_valid ? (struct character){point, length, true} : alone;
}

bool snug_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x61c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

static uint32_t take(const char **text)
{
    struct character character = snug_character_at(*text);
    *text += character.length;
    return character.point;
}

/* Finds the ']' that closes the set opening here, or returns NULL. A ']' that comes first is a
 * member of the set. */
static const char *end_of_set(const char *at)
{
    if (*at++ != '[')
        return NULL;
    at += *at == '!' || *at == '^';
    return *at ? strchr(at + 1, ']') : NULL;
}

static bool is_in_set(const char *at, const char *end, uint32_t point)
{
    bool is_inverse = *at == '!' || *at == '^', found = false;
    for (at += is_inverse; at < end;) {
        uint32_t low = take(&at), high = low;
        if (*at == '-' && at + 1 < end) {
            at++;
            high = take(&at);
        }
        found |= low <= point && point <= high;
    }
    return found != is_inverse;
}

/* Matches the pattern's first element against one character. Returns the rest of the pattern, or
 * NULL if they differ. */
static const char *match_one(const char *pattern, uint32_t point)
{
    const char *end = end_of_set(pattern);
    if (end)
        return is_in_set(pattern + 1, end, point) ? end + 1 : NULL;
    if (*pattern == '?')
        return pattern + 1;
    pattern += *pattern == '\\' && pattern[1];
    return take(&pattern) == point ? pattern : NULL;
}

bool snug_matches(const char *pattern, const char *name)
{
    const char *past_star = NULL, *star_reach = NULL;
    while (*name) {
        if (*pattern == '*') {
            past_star = ++pattern;
            star_reach = name;
        } else if (!(pattern = match_one(pattern, take(&name)))) {
            if (!past_star)
                return false;
            take(&star_reach);
            pattern = past_star;
            name = star_reach;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
