#include "base/techniques.h"

#include <string.h>

/* In the order of their bits. */
static const char NAMES[] = "search, learning, restarts, section-bound, tightest-first, parts, "
                            "vectors, skyline, windows, flush, bands, groups, tiles, kept-halos, "
                            "recomputed-halos, padded-bands, spare-rows";

static unsigned technique_named(const char *name, size_t length)
{
    unsigned bit = 1;
    for (const char *known = NAMES; *known; known += strspn(known, ", "), bit *= 2) {
        if (strcspn(known, ",") == length && strncmp(known, name, length) == 0)
            return bit;
        known += strcspn(known, ",");
    }
    return 0;
}

snug_status snug_choose_techniques(const char *without, unsigned *techniques, snug_error *err)
{
    *techniques = ALL_TECHNIQUES;
    for (const char *at = without ? without : ""; *(at += strspn(at, ", "));) {
        size_t length = strcspn(at, ", ");
        if (!technique_named(at, length))
            return BAD_INPUT(err, "there is no technique '%.*s'; there are: %s", (int)length, at,
                             NAMES);
        *techniques &= ~technique_named(at, length);
        at += length;
    }
    return SNUG_OK;
}
