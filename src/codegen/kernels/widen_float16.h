/* Converts float16 to float32. */
#ifndef SNUG_KERNELS_WIDEN_FLOAT16_H
#define SNUG_KERNELS_WIDEN_FLOAT16_H

#include "typed_integers.h"

struct widen_float16 {
    int32_t length;
};

HELPER uint32_t widened_float16(uint32_t half)
{
    uint32_t size = half & 0x7fff, bits;
    if (size < 0x400) {
        float subnormal = (float)size * 0x1p-24F;
        memcpy(&bits, &subnormal, sizeof bits);
    } else {
        /* The exponent's bias grows from 15 to 127; that of infinity and NaN from 31 to 255. */
        bits = (size << 13) + ((size < 0x7c00 ? 112U : 224U) << 23);
    }
    return (half & 0x8000) << 16 | bits;
}

KERNEL void widen_float16(const struct widen_float16 *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const void *from = row_of(input, row);
        void *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++)
            store_typed(to, TYPED_INT32, i,
                        (int32_t)widened_float16((uint32_t)load_typed(from, TYPED_INT16, i)));
    }
}

#endif
