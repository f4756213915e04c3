/* Products and PReLU, of int8 or int16. */
#ifndef SNUG_KERNELS_MULTIPLY_QUANTISED_H
#define SNUG_KERNELS_MULTIPLY_QUANTISED_H

#include "broadcasting.h"
#include "quantised_range.h"
#include "typed_integers.h"

struct multiply_quantised {
    struct broadcasting shape;
    int32_t type, right_type, left_zero, right_zero;
    int32_t is_prelu; /* Then a left element of 0 or more is only rescaled, by `positive`. */
    struct scale scale, positive;
    struct quantised_range range;
};

KERNEL void multiply_quantised(const struct multiply_quantised *p, struct rows left,
                               struct rows right, struct rows output, int32_t first, int32_t end)
{
    const int32_t type = p->type, right_type = p->right_type, is_prelu = p->is_prelu;
    const int32_t left_zero = p->left_zero, right_zero = p->right_zero;
    const struct scale scale = p->scale;
    const struct quantised_range range = p->range;
    for (int32_t row = first; row < end; row++) {
        const void *a = broadcast_row(&p->shape, 0, left, row);
        const void *b = broadcast_row(&p->shape, 1, right, row);
        void *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t x = load_typed(a, type, i) - left_zero;
            if (is_prelu && x >= 0)
                x = apply_scale(x, p->positive);
            else
                x = apply_scale(product_modulo_32(x, load_typed(b, right_type, j) - right_zero),
                                scale);
            store_typed(to, type, k, into_quantised_range(x, range));
        }
    }
}

#endif
