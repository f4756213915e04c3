/* Compares floats, with broadcasting. */
#ifndef SNUG_KERNELS_COMPARE_FLOAT_H
#define SNUG_KERNELS_COMPARE_FLOAT_H

#include "broadcasting.h"
#include "combinations.h"

struct compare_float {
    struct broadcasting shape;
    int32_t outcomes;
};

KERNEL void compare_float(const struct compare_float *p, struct rows left, struct rows right,
                          struct rows output, int32_t first, int32_t end)
{
    const int32_t outcomes = p->outcomes;
    for (int32_t row = first; row < end; row++) {
        const float *a = broadcast_row(&p->shape, 0, left, row);
        const float *b = broadcast_row(&p->shape, 1, right, row);
        uint8_t *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t outcome = a[i] < b[j]    ? OUTCOME_LESS
                              : a[i] > b[j]  ? OUTCOME_GREATER
                              : a[i] == b[j] ? OUTCOME_EQUAL
                                             : OUTCOME_UNORDERED;
            to[k] = (outcomes & outcome) != 0;
        }
    }
}

#endif
