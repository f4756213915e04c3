/* The characters of a name, whatever the caller's locale. */
#ifndef SNUG_BASE_UTF8_H
#define SNUG_BASE_UTF8_H

#include "snugfit/base.h"

struct character {
    uint32_t point, length;
    bool is_valid; /* Else it is one stray byte, and `point` is that byte. */
};

struct character snug_character_at(const char *at);

/* Whether it could command a terminal, break a line, or reverse the text round it. */
bool snug_is_control(uint32_t point);

/* As a shell's: *, ?, [a-z], [!a-z], and a backslash before any of these. */
bool snug_matches(const char *pattern, const char *name);

#endif
