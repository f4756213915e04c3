/* Arithmetic that ignores scales. Overflow wraps, and division by zero gives zero. */
#ifndef SNUG_KERNELS_COMBINE_INTEGERS_H
#define SNUG_KERNELS_COMBINE_INTEGERS_H

#include "broadcasting.h"
#include "combinations.h"
#include "quantised_range.h"
#include "typed_integers.h"

struct combine_integers {
    struct broadcasting shape;
    int32_t combination, type, low, high;
};

HELPER int32_t combined_integers(int32_t combination, int32_t x, int32_t y)
{
    int32_t difference = (int32_t)((uint32_t)x - (uint32_t)y);
    switch (combination) {
    case COMBINE_ADD:
        return sum_modulo_32(x, y);
    case COMBINE_SUBTRACT:
        return difference;
    case COMBINE_MULTIPLY:
        return product_modulo_32(x, y);
    case COMBINE_DIVIDE:
        return y == 0 || y == -1 ? product_modulo_32(x, y) : x / y;
    case COMBINE_MAXIMUM:
        return max32(x, y);
    case COMBINE_MINIMUM:
        return min32(x, y);
    default:
        return product_modulo_32(difference, difference);
    }
}

KERNEL void combine_integers(const struct combine_integers *p, struct rows left, struct rows right,
                             struct rows output, int32_t first, int32_t end)
{
    const int32_t combination = p->combination, type = p->type, low = p->low, high = p->high;
    for (int32_t row = first; row < end; row++) {
        const void *a = broadcast_row(&p->shape, 0, left, row);
        const void *b = broadcast_row(&p->shape, 1, right, row);
        void *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t x =
                combined_integers(combination, load_typed(a, type, i), load_typed(b, type, j));
            store_typed(to, type, k, clamp(x, low, high));
        }
    }
}

#endif
