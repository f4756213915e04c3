#ifndef TESTS_SUPPORT_SEEDS_H
#define TESTS_SUPPORT_SEEDS_H

#include "support/testing.h"

/* How many seeds a test tries: `usual`, times SNUGFIT_SEEDS if that is set. */
static inline uint64_t seed_count(uint64_t usual)
{
    const char *text = getenv("SNUGFIT_SEEDS");
    uint64_t factor = text ? strtoull(text, NULL, 10) : 1;
    return usual * MAX(factor, 1);
}

/* Where a test that takes it starts: SNUGFIT_FIRST_SEED, or 0. */
static inline uint64_t first_seed(void)
{
    const char *text = getenv("SNUGFIT_FIRST_SEED");
    return text ? strtoull(text, NULL, 10) : 0;
}

#endif
