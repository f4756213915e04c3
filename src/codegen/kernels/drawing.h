/* Random numbers as a function of their place, so that one can be drawn again. */
#ifndef SNUG_KERNELS_DRAWING_H
#define SNUG_KERNELS_DRAWING_H

#include "rows.h"

HELPER uint32_t scrambled(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

/* From 0 up to 1. */
HELPER float drawn_at(uint32_t seed, uint32_t index)
{
    return (float)(scrambled(scrambled(index + 1) + seed) >> 8) * 0x1p-24F;
}

#endif
