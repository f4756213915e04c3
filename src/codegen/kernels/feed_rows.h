/* Asks the application for rows of the input. */
#ifndef SNUG_KERNELS_FEED_ROWS_H
#define SNUG_KERNELS_FEED_ROWS_H

#include "row_reader.h"

struct feed_rows {
    int32_t bytes; /* Of a row. */
};

KERNEL void feed_rows(const struct feed_rows *p, struct rows reader, struct rows output,
                      int32_t first, int32_t end)
{
    struct row_reader *it = reader.at;
    for (int32_t row = first; row < end && !it->status; row++)
        it->status = it->read(it->context, (size_t)row * (size_t)p->bytes, (size_t)p->bytes,
                              row_of(output, row));
}

#endif
