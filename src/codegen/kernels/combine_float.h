/* Binary arithmetic on floats, with broadcasting. */
#ifndef SNUG_KERNELS_COMBINE_FLOAT_H
#define SNUG_KERNELS_COMBINE_FLOAT_H

#include "broadcasting.h"
#include "combinations.h"

struct combine_float {
    struct broadcasting shape;
    int32_t combination;
    float low, high;
};

HELPER float combined_floats(int32_t combination, float x, float y)
{
    switch (combination) {
    case COMBINE_SUBTRACT:
        return x - y;
    case COMBINE_DIVIDE:
        return x / y;
    case COMBINE_MAXIMUM:
        return x > y ? x : y;
    case COMBINE_MINIMUM:
        return x < y ? x : y;
    case COMBINE_SQUARED_DIFFERENCE:
        return (x - y) * (x - y);
    default:
        return x >= 0 ? x : x * y;
    }
}

KERNEL void combine_float(const struct combine_float *p, struct rows left, struct rows right,
                          struct rows output, int32_t first, int32_t end)
{
    const int32_t combination = p->combination;
    const float low = p->low, high = p->high;
    for (int32_t row = first; row < end; row++) {
        const float *a = broadcast_row(&p->shape, 0, left, row);
        const float *b = broadcast_row(&p->shape, 1, right, row);
        float *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            /* The commonest two skip the switch. */
            float x = combination == COMBINE_ADD        ? a[i] + b[j]
                      : combination == COMBINE_MULTIPLY ? a[i] * b[j]
                                                        : combined_floats(combination, a[i], b[j]);
            to[k] = x < low ? low : x > high ? high : x;
        }
    }
}

#endif
