/* The sums of four neighbouring channels of int8, over pixels that lie `step` apart. */
#ifndef SNUG_KERNELS_FOUR_CHANNELS_H
#define SNUG_KERNELS_FOUR_CHANNELS_H

#include "simd.h"

HOT_HELPER void add_four_channels(int32_t *sums, const int8_t *x, int32_t count, ptrdiff_t step)
{
#if defined(WITH_HELIUM)
    int32x4_t total = vldrwq_s32(sums);
    for (ptrdiff_t at = 0; count > 0; count--, at += step)
        total = vaddq_s32(total, vldrbq_s32(x + at));
    vstrwq_s32(sums, total);
#else
    int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    for (ptrdiff_t at = 0; count > 0; count--, at += step) {
        a = plus_product(a, x[at], 1), b = plus_product(b, x[at + 1], 1);
        c = plus_product(c, x[at + 2], 1), d = plus_product(d, x[at + 3], 1);
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
#endif
}

/* To the nearest; halves go away from zero. */
HOT_HELPER int32_t mean_of(int32_t sum, int32_t count)
{
    return (sum + (sum > 0 ? count : -count) / 2) / count;
}

#endif
