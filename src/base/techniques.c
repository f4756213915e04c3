#include "base/techniques.h"

#include "base/word_list.h"

#define SNUG_TECHNIQUE_NAME(identifier, name) ", " name

static const char *const NAMES = &SNUG_TECHNIQUES(SNUG_TECHNIQUE_NAME)[2];

snug_status snug_validate_techniques(const snug_options *options, snug_error *err)
{
    return snug_validate_words(options->without, NAMES, "technique", err);
}

unsigned snug_techniques(const snug_options *options)
{
    return ALL_TECHNIQUES & ~snug_words_as_bits(options->without, NAMES);
}
