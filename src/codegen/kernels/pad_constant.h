/* Surrounds a tensor with one value. */
#ifndef SNUG_KERNELS_PAD_CONSTANT_H
#define SNUG_KERNELS_PAD_CONSTANT_H

#include "filler.h"

/* An input row is `runs` runs. The margins are in bytes. */
struct pad_constant {
    struct filler filler;
    /* For each axis outside a row, innermost first: padding before, input size, output size. */
    const int32_t *axes;
    int32_t axis_count;
    int32_t runs, run_bytes, before, between, row_bytes;
};

/* Gives -1 for a row of padding. */
HELPER int32_t unpadded_row(const struct pad_constant *p, int32_t row)
{
    int32_t source = 0, step = 1;
    for (ptrdiff_t i = 0; i < p->axis_count; i++) {
        const int32_t *axis = p->axes + 3 * i;
        int32_t index = row % axis[2] - axis[0];
        if (index < 0 || index >= axis[1])
            return -1;
        source += index * step;
        step *= axis[1];
        row /= axis[2];
    }
    return source;
}

KERNEL void pad_constant(const struct pad_constant *p, struct rows input, struct rows element,
                         struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        int32_t source = unpadded_row(p, row);
        char *to = row_of(output, row), *row_end = to + p->row_bytes;
        if (source >= 0) {
            const char *from = row_of(input, source);
            for (int32_t i = 0; i < p->runs; i++, from += p->run_bytes, to += p->run_bytes) {
                to = put_filler(&p->filler, element.at, to, i ? p->between : p->before);
                memmove(to, from, (size_t)p->run_bytes);
            }
        }
        put_filler(&p->filler, element.at, to, (int32_t)(row_end - to));
    }
}

#endif
