/* Surrounds a tensor with its reflections. */
#ifndef SNUG_KERNELS_PAD_MIRRORED_H
#define SNUG_KERNELS_PAD_MIRRORED_H

#include "rows.h"

struct pad_mirrored {
    /* For each axis, innermost first: padding before, input size, output size. The first two axes
     * make up a row. */
    const int32_t *axes;
    int32_t axis_count, unit_bytes, repeats_edge;
};

HELPER int32_t mirrored_index(const int32_t *axis, int32_t repeats_edge, int32_t index)
{
    index -= axis[0];
    if (index < 0)
        return -index - repeats_edge;
    return index < axis[1] ? index : axis[1] - 2 + repeats_edge - (index - axis[1]);
}

KERNEL void pad_mirrored(const struct pad_mirrored *p, struct rows input, struct rows output,
                         int32_t first, int32_t end)
{
    const int32_t *inner = p->axes, *outer = p->axes + 3;
    const ptrdiff_t unit = p->unit_bytes;
    for (int32_t row = first; row < end; row++) {
        int32_t source = 0, step = 1, rest = row;
        for (ptrdiff_t i = 2; i < p->axis_count; i++) {
            const int32_t *axis = p->axes + 3 * i;
            source += mirrored_index(axis, p->repeats_edge, rest % axis[2]) * step;
            step *= axis[1];
            rest /= axis[2];
        }
        const char *from = row_of(input, source);
        char *to = row_of(output, row);
        for (int32_t x = 0; x < outer[2]; x++) {
            const char *line = from + mirrored_index(outer, p->repeats_edge, x) * unit * inner[1];
            for (int32_t i = 0; i < inner[2]; i++, to += unit)
                memmove(to, line + mirrored_index(inner, p->repeats_edge, i) * unit, (size_t)unit);
        }
    }
}

#endif
