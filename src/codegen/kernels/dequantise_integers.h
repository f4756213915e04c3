#ifndef SNUG_KERNELS_DEQUANTISE_INTEGERS_H
#define SNUG_KERNELS_DEQUANTISE_INTEGERS_H

#include "typed_integers.h"

struct dequantise_integers {
    int32_t length, type, zero_point;
    float scale;
};

KERNEL void dequantise_integers(const struct dequantise_integers *p, struct rows input,
                                struct rows output, int32_t first, int32_t end)
{
    const struct dequantise_integers own = *p;
    for (int32_t row = first; row < end; row++) {
        const void *from = row_of(input, row);
        float *to = row_of(output, row);
        for (int32_t i = 0; i < own.length; i++)
            to[i] = own.scale * (float)(load_typed(from, own.type, i) - own.zero_point);
    }
}

#endif
