/* From int32 to int64, or back. What 32 bits cannot hold saturates. */
#ifndef SNUG_KERNELS_CAST_INT64_H
#define SNUG_KERNELS_CAST_INT64_H

#include "typed_integers.h"

struct cast_int64 {
    int32_t length, widens;
};

KERNEL void cast_int64(const struct cast_int64 *p, struct rows input, struct rows output,
                       int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const char *from = row_of(input, row);
        char *to = row_of(output, row);
        for (ptrdiff_t i = 0; i < p->length; i++) {
            int64_t wide;
            if (p->widens) {
                wide = load_typed(from, TYPED_INT32, i);
                memcpy(to + 8 * i, &wide, sizeof wide);
            } else {
                memcpy(&wide, from + 8 * i, sizeof wide);
                store_typed(to, TYPED_INT32, i,
                            wide > INT32_MAX   ? INT32_MAX
                            : wide < INT32_MIN ? INT32_MIN
                                               : (int32_t)wide);
            }
        }
    }
}

#endif
