/* Any function from 8 bits to 8 bits. */
#ifndef SNUG_KERNELS_MAP_BYTES_BY_TABLE_H
#define SNUG_KERNELS_MAP_BYTES_BY_TABLE_H

#include "rows.h"

struct map_bytes_by_table {
    int32_t length;
    const uint8_t *table; /* 256 entries, indexed by the input's bits. */
};

KERNEL void map_bytes_by_table(const struct map_bytes_by_table *p, struct rows input,
                               struct rows output, int32_t first, int32_t end)
{
    const uint8_t *table = p->table;
    const int32_t length = p->length;
    for (int32_t row = first; row < end; row++) {
        const uint8_t *from = row_of(input, row);
        uint8_t *to = row_of(output, row);
        for (int32_t i = 0; i < length; i++)
            to[i] = table[from[i]];
    }
}

#endif
