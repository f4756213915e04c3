/* Adds or subtracts int8 tensors, with broadcasting. */
#ifndef SNUG_KERNELS_ADD_INT8_H
#define SNUG_KERNELS_ADD_INT8_H

#include "broadcasting.h"
#include "common_scale.h"

struct add_int8 {
    struct broadcasting shape;
    struct common_scale left, right;
    int32_t sign; /* -1 subtracts. */
    struct scale scale;
    struct quantised_range range;
};

KERNEL void add_int8(const struct add_int8 *p, struct rows left, struct rows right,
                     struct rows output, int32_t first, int32_t end)
{
    const struct common_scale of_a = p->left, of_b = p->right;
    const struct scale scale = p->scale;
    const struct quantised_range range = p->range;
    const int32_t sign = p->sign;
    for (int32_t row = first; row < end; row++) {
        const int8_t *a = broadcast_row(&p->shape, 0, left, row);
        const int8_t *b = broadcast_row(&p->shape, 1, right, row);
        int8_t *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t sum = on_common_scale(a[i], of_a) + sign * on_common_scale(b[j], of_b);
            to[k] = (int8_t)into_quantised_range(apply_scale(sum, scale), range);
        }
    }
}

#endif
