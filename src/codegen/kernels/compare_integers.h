/* Compares bool, int8 or int32, with broadcasting. */
#ifndef SNUG_KERNELS_COMPARE_INTEGERS_H
#define SNUG_KERNELS_COMPARE_INTEGERS_H

#include "broadcasting.h"
#include "combinations.h"
#include "common_scale.h"
#include "typed_integers.h"

struct compare_integers {
    struct broadcasting shape;
    int32_t outcomes, type;
    struct common_scale left, right; /* Only for int8. */
};

KERNEL void compare_integers(const struct compare_integers *p, struct rows left, struct rows right,
                             struct rows output, int32_t first, int32_t end)
{
    const int32_t outcomes = p->outcomes, type = p->type;
    for (int32_t row = first; row < end; row++) {
        const void *a = broadcast_row(&p->shape, 0, left, row);
        const void *b = broadcast_row(&p->shape, 1, right, row);
        uint8_t *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t x = load_typed(a, type, i), y = load_typed(b, type, j);
            if (type == TYPED_INT8) {
                x = on_common_scale(x, p->left);
                y = on_common_scale(y, p->right);
            }
            to[k] = (outcomes & (x < y   ? OUTCOME_LESS
                                 : x > y ? OUTCOME_GREATER
                                         : OUTCOME_EQUAL)) != 0;
        }
    }
}

#endif
