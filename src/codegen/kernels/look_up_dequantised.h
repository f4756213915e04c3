/* Looks up rows of int8 embeddings as floats. The table is read at random. */
#ifndef SNUG_KERNELS_LOOK_UP_DEQUANTISED_H
#define SNUG_KERNELS_LOOK_UP_DEQUANTISED_H

#include "clamped_index.h"

struct look_up_dequantised {
    int32_t entries, length, index_width;
    float scale;
};

KERNEL void look_up_dequantised(const struct look_up_dequantised *p, struct rows table,
                                struct rows indices, struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        ptrdiff_t entry = clamped_index(row_of(indices, row), p->index_width, 0, p->entries - 1);
        const int8_t *from = (const int8_t *)table.at + entry * p->length;
        float *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++)
            to[i] = p->scale * (float)from[i];
    }
}

#endif
