/* Quantises floats to 8 or 16 bits. */
#ifndef SNUG_KERNELS_QUANTISE_FLOAT_H
#define SNUG_KERNELS_QUANTISE_FLOAT_H

#include <math.h>

#include "quantised_range.h"
#include "typed_integers.h"

struct quantise_float {
    int32_t length, type, to_even;
    float scale;
    struct quantised_range range;
};

/* Halves go away from zero. Values beyond 16 bits are clamped first, so that the conversion cannot
 * overflow. */
HELPER int32_t round_into_range(float x, struct quantised_range range)
{
    int32_t twice = fabsf(x) < 65536 ? (int32_t)(x + x) : x > 0 ? 131072 : -131072;
    return into_quantised_range((twice + (twice >= 0)) >> 1, range);
}

/* Floats near 1.5 * 2^23 have no fraction bits, so the sum rounds, with halves to even. */
HELPER float rounded_to_even(float x)
{
    volatile float whole = x + 12582912.0F;
    return whole - 12582912.0F;
}

KERNEL void quantise_float(const struct quantise_float *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const struct quantise_float own = *p;
    for (int32_t row = first; row < end; row++) {
        const float *from = row_of(input, row);
        void *to = row_of(output, row);
        for (int32_t i = 0; i < own.length; i++) {
            float x = from[i] / own.scale;
            store_typed(to, own.type, i,
                        round_into_range(own.to_even ? rounded_to_even(x) : x, own.range));
        }
    }
}

#endif
