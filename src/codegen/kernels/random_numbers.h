/* Counter-based random numbers: each follows from a seed and an index, so none need be stored. */
#ifndef SNUG_KERNELS_RANDOM_NUMBERS_H
#define SNUG_KERNELS_RANDOM_NUMBERS_H

#include "rows.h"

/* The finaliser of MurmurHash3. */
HELPER uint32_t hash32(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

/* In [0, 1). */
HELPER float uniform_at(uint32_t seed, uint32_t index)
{
    return (float)(hash32(hash32(index + 1) + seed) >> 8) * 0x1p-24F;
}

#endif
