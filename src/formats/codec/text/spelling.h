/* Tells a misspelt key from an extra key that the file's author added on purpose. */
#ifndef SNUG_FORMATS_CODEC_TEXT_SPELLING_H
#define SNUG_FORMATS_CODEC_TEXT_SPELLING_H

#include "formats/codec/text/text.h"

/* Whether `typed` was very likely meant as `known`. If `is_required`, the file is refused in any
 * case, so a faint likeness will do. */
bool snug_misspells(const char *typed, size_t length, const char *known, bool is_required);

/* The end of the error message. It says how to keep a key that was added on purpose. */
static inline const char *advice_on_typo(bool is_required)
{
    return is_required ? "correct it"
                       : "correct it, or if it means something else, put x_ before it";
}

#endif
