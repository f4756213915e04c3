/* The logistic function or tanh for int8. */
#ifndef SNUG_KERNELS_SQUASH_BY_TABLE_H
#define SNUG_KERNELS_SQUASH_BY_TABLE_H

#include "rows.h"

struct squash_by_table {
    int32_t length;      /* Of a row. */
    const int8_t *table; /* For the inputs from -128 to 127. */
};

KERNEL void squash_by_table(const struct squash_by_table *p, struct rows input, struct rows output,
                            int32_t first, int32_t end)
{
    const int8_t *middle = p->table + 128;
    int32_t length = p->length;
    for (int32_t row = first; row < end; row++) {
        const int8_t *from = row_of(input, row);
        int8_t *to = row_of(output, row);
        for (int32_t i = 0; i < length; i++)
            to[i] = middle[from[i]];
    }
}

#endif
