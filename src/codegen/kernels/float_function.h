/* Each function of one float is a kernel of its own, so that firmware links only the parts of the
 * maths library that its model calls. */
#ifndef SNUG_KERNELS_FLOAT_FUNCTION_H
#define SNUG_KERNELS_FLOAT_FUNCTION_H

#include <math.h>

#include "rows.h"

/* Defines the kernel and its parameters. The formula is in `x`. */
#define FLOAT_FUNCTION_KERNEL(name, formula)                                                       \
    struct name {                                                                                  \
        int32_t length;                                                                            \
    };                                                                                             \
    KERNEL void name(const struct name *p, struct rows input, struct rows output, int32_t first,   \
                     int32_t end)                                                                  \
    {                                                                                              \
        for (int32_t row = first; row < end; row++) {                                              \
            const float *from = row_of(input, row);                                                \
            float *to = row_of(output, row);                                                       \
            for (int32_t i = 0; i < p->length; i++) {                                              \
                const float x = from[i];                                                           \
                to[i] = (formula);                                                                 \
            }                                                                                      \
        }                                                                                          \
    }

#endif
