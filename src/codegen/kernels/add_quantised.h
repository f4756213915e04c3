/* Sums, differences and squared differences, of int8 or int16. */
#ifndef SNUG_KERNELS_ADD_QUANTISED_H
#define SNUG_KERNELS_ADD_QUANTISED_H

#include "broadcasting.h"
#include "common_scale.h"
#include "typed_integers.h"

struct add_quantised {
    struct broadcasting shape;
    struct common_scale left, right;
    int32_t type, sign, squares;
    struct scale scale;
    struct quantised_range range;
};

KERNEL void add_quantised(const struct add_quantised *p, struct rows left, struct rows right,
                          struct rows output, int32_t first, int32_t end)
{
    const int32_t type = p->type;
    for (int32_t row = first; row < end; row++) {
        const void *a = broadcast_row(&p->shape, 0, left, row);
        const void *b = broadcast_row(&p->shape, 1, right, row);
        void *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t x = on_common_scale(load_typed(a, type, i), p->left) +
                        p->sign * on_common_scale(load_typed(b, type, j), p->right);
            x = apply_scale(p->squares ? product_modulo_32(x, x) : x, p->scale);
            store_typed(to, type, k, into_quantised_range(x, p->range));
        }
    }
}

#endif
