/* Sums two to five tensors of one shape. */
#ifndef SNUG_KERNELS_ADD_TERMS_FLOAT_H
#define SNUG_KERNELS_ADD_TERMS_FLOAT_H

#include "rows.h"

struct add_terms_float {
    int32_t length, terms;
};

KERNEL void add_terms_float(const struct add_terms_float *p, struct rows a, struct rows b,
                            struct rows c, struct rows d, struct rows e, struct rows output,
                            int32_t first, int32_t end)
{
    const int32_t terms = p->terms;
    for (int32_t row = first; row < end; row++) {
        const float *from[] = {row_of(a, row), row_of(b, row), terms > 2 ? row_of(c, row) : NULL,
                               terms > 3 ? row_of(d, row) : NULL,
                               terms > 4 ? row_of(e, row) : NULL};
        float *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++) {
            float sum = 0;
            for (int32_t term = 0; term < terms; term++)
                sum += from[term][i];
            to[i] = sum;
        }
    }
}

#endif
