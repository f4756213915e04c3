/* Decodes and matches UTF-8 names, whatever the caller's locale. */
#ifndef SNUG_BASE_UTF8_H
#define SNUG_BASE_UTF8_H

#include "snugfit/base.h"

struct character {
    uint32_t point, length;
    bool is_valid; /* If false, `point` is one stray byte. */
};

struct character snug_character_at(const char *at);

/* Whether the character could control a terminal, break a line, or reverse the text around it. */
bool snug_is_control(uint32_t point);

/* Matches a shell pattern: *, ?, [a-z] and [!a-z]. A backslash escapes any of these. */
bool snug_matches(const char *pattern, const char *name);

#endif
