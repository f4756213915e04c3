/* Sums two to five tensors of one shape and scale. Longer sums go through int32. */
#ifndef SNUG_KERNELS_ADD_TERMS_INT8_H
#define SNUG_KERNELS_ADD_TERMS_INT8_H

#include "quantised_range.h"
#include "typed_integers.h"

struct add_terms_int8 {
    int32_t length, terms;
    int32_t first_type, is_partial; /* A partial sum is stored as int32, unscaled. */
    int32_t offset, gain;
    struct scale scale;
    struct quantised_range range;
};

KERNEL void add_terms_int8(const struct add_terms_int8 *p, struct rows a, struct rows b,
                           struct rows c, struct rows d, struct rows e, struct rows output,
                           int32_t first, int32_t end)
{
    const int32_t terms = p->terms;
    for (int32_t row = first; row < end; row++) {
        const int8_t *from[] = {row_of(a, row), row_of(b, row), terms > 2 ? row_of(c, row) : NULL,
                                terms > 3 ? row_of(d, row) : NULL,
                                terms > 4 ? row_of(e, row) : NULL};
        int8_t *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++) {
            int32_t sum = load_typed(from[0], p->first_type, i);
            for (int32_t term = 1; term < terms; term++)
                sum += from[term][i];
            if (p->is_partial)
                store_typed(to, TYPED_INT32, i, sum);
            else
                to[i] = (int8_t)into_quantised_range(
                    apply_scale(product_modulo_32(sum + p->offset, p->gain), p->scale), p->range);
        }
    }
}

#endif
