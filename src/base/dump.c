#include "base/dump.h"

#include <stdio.h>
#include <string.h>

#include "base/word_list.h"

static const char NAMES[] =
    "train, shard, strategy, tile, order, recompute, alias, tier, pack, check, compile, all";

snug_status snug_validate_dump(const snug_options *options, snug_error *err)
{
    return snug_validate_words(options->dump, NAMES, "pass", err);
}

bool snug_dumps(const snug_options *options, enum pass pass)
{
    return options->on_dump &&
           snug_words_as_bits(options->dump, NAMES) & (1U << pass | 1U << PASS_COUNT);
}

void snug_dump(const snug_options *options, enum pass pass, const char *format, ...)
{
    if (!snug_dumps(options, pass))
        return;
    const char *name = NAMES;
    for (unsigned i = 0; i < pass; i++)
        name = strchr(name, ' ') + 1;
    char line[512];
    int start = snprintf(line, sizeof line, "%.*s: ", (int)strcspn(name, ","), name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + start, sizeof line - (size_t)start, format, arguments);
    va_end(arguments);
    snug_mask_controls(line);
    options->on_dump(options->dump_context, line);
}
