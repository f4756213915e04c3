#ifndef SNUG_KERNELS_COPY_ROWS_H
#define SNUG_KERNELS_COPY_ROWS_H

#include "rows.h"

struct copy_rows {
    int32_t bytes; /* Of a row. */
};

KERNEL void copy_rows(const struct copy_rows *p, struct rows input, struct rows output,
                      int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++)
        memmove(row_of(output, row), row_of(input, row), (size_t)p->bytes);
}

#endif
