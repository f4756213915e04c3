/* Puts one input of a concatenation in its place. */
#ifndef SNUG_KERNELS_COPY_PART_H
#define SNUG_KERNELS_COPY_PART_H

#include "rows.h"

/* An input row is `runs` runs, which go `step` bytes apart in the output's row. The part
 * has `rows` rows, from the output's row `top` on. */
struct copy_part {
    int32_t start, runs, step, run_bytes, top, rows;
};

KERNEL void copy_part(const struct copy_part *p, struct rows input, struct rows output,
                      int32_t first, int32_t end)
{
    for (int32_t row = max32(first, p->top); row < min32(end, p->top + p->rows); row++) {
        const char *from = row_of(input, row - p->top);
        char *to = (char *)row_of(output, row) + p->start;
        for (ptrdiff_t i = 0; i < p->runs; i++)
            memmove(to + i * p->step, from + i * p->run_bytes, (size_t)p->run_bytes);
    }
}

#endif
