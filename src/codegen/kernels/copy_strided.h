/* Slices, transposes and broadcasts: a nest of loops steps through the input. */
#ifndef SNUG_KERNELS_COPY_STRIDED_H
#define SNUG_KERNELS_COPY_STRIDED_H

#include "rows.h"

/* An output row is `lines` lines of `runs` runs, and comes from one input row. Steps are bytes. */
struct copy_strided {
    const int32_t *loops; /* Count and step of each, innermost first: lines, then rows. */
    int32_t line_loops, row_loops, input_row_bytes;
    int32_t start, lines, runs, run_step, run_bytes;
};

HELPER int32_t strided_offset(const int32_t *loops, int32_t first, int32_t end, int32_t turn)
{
    int32_t offset = 0;
    for (ptrdiff_t i = first; i < end; i++) {
        offset += turn % loops[2 * i] * loops[2 * i + 1];
        turn /= loops[2 * i];
    }
    return offset;
}

/* The byte of the input at which a row of the output starts. */
HELPER int32_t strided_origin(const struct copy_strided *p, int32_t row)
{
    return p->start + strided_offset(p->loops, p->line_loops, p->line_loops + p->row_loops, row);
}

KERNEL void copy_strided(const struct copy_strided *p, struct rows input, struct rows output,
                         int32_t first, int32_t end)
{
    const ptrdiff_t runs = p->runs, step = p->run_step, bytes = p->run_bytes;
    for (int32_t row = first; row < end; row++) {
        int32_t at = strided_origin(p, row);
        const char *origin =
            (char *)row_of(input, at / p->input_row_bytes) + at % p->input_row_bytes;
        char *to = row_of(output, row);
        for (int32_t line = 0; line < p->lines; line++, to += runs * bytes) {
            const char *from = origin + strided_offset(p->loops, 0, p->line_loops, line);
            /* Single elements are too short to pay for a call. */
            if (bytes == 1)
                for (ptrdiff_t i = 0; i < runs; i++)
                    to[i] = from[i * step];
            else if (bytes == 4)
                for (ptrdiff_t i = 0; i < runs; i++)
                    memmove(to + i * 4, from + i * step, 4);
            else
                for (ptrdiff_t i = 0; i < runs; i++)
                    memmove(to + i * bytes, from + i * step, (size_t)bytes);
        }
    }
}

#endif
