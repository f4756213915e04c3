/* Gives every element one value. */
#ifndef SNUG_KERNELS_FILL_ROWS_H
#define SNUG_KERNELS_FILL_ROWS_H

#include "filler.h"

struct fill_rows {
    struct filler filler;
    int32_t bytes; /* Of a row. */
};

KERNEL void fill_rows(const struct fill_rows *p, struct rows element, struct rows output,
                      int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++)
        put_filler(&p->filler, element.at, row_of(output, row), p->bytes);
}

#endif
