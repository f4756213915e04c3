/* Each technique can be switched off, so that a benchmark can show what it earns and a test that it
 * loses nothing. */
#ifndef SNUG_BASE_TECHNIQUES_H
#define SNUG_BASE_TECHNIQUES_H

#include "base/error.h"

enum technique {
    SEARCH = 1 << 0,
    LEARNING = 1 << 1,
    RESTARTS = 1 << 2,
    SECTION_BOUND = 1 << 3,
    TIGHTEST_FIRST = 1 << 4,
    PARTS = 1 << 5,
    VECTORS = 1 << 6,
    SKYLINE_PASSES = 1 << 7,
    WINDOWS = 1 << 8,
    FLUSH = 1 << 9,
    /* Of tiling. */
    BANDS = 1 << 10,
    GROUPS = 1 << 11,
    TILES = 1 << 12,
    KEPT_HALOS = 1 << 13,
    RECOMPUTED_HALOS = 1 << 14,
    PADDED_BANDS = 1 << 15,
    SPARE_BANDS = 1 << 16,
    ALL_TECHNIQUES = (1 << 17) - 1
};

/* All but those in `without`, a list of names with commas between, which may be NULL. */
snug_status snug_choose_techniques(const char *without, unsigned *techniques, snug_error *err);

#endif
