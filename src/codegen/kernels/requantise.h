/* Changes scale and type. With another slope below zero, it is also a rectifier. */
#ifndef SNUG_KERNELS_REQUANTISE_H
#define SNUG_KERNELS_REQUANTISE_H

#include "quantised_range.h"
#include "typed_integers.h"

struct requantise {
    int32_t length, from_type, to_type, zero_point;
    struct scale above, below;
    int32_t sign_before, sign_after; /* For x < 0. Rounding is not symmetric, hence two. */
    struct quantised_range range;
};

HELPER int32_t requantised(const struct requantise *p, int32_t x)
{
    x = sum_modulo_32(x, -p->zero_point);
    x = x >= 0 ? apply_scale(x, p->above)
               : p->sign_after * apply_scale(p->sign_before * x, p->below);
    return into_quantised_range(x, p->range);
}

KERNEL void requantise(const struct requantise *p, struct rows input, struct rows output,
                       int32_t first, int32_t end)
{
    const int32_t length = p->length, from_type = p->from_type, to_type = p->to_type;
    for (int32_t row = first; row < end; row++) {
        const void *from = row_of(input, row);
        void *to = row_of(output, row);
        for (int32_t i = 0; i < length; i++)
            store_typed(to, to_type, i, requantised(p, load_typed(from, from_type, i)));
    }
}

#endif
