/* The gradient of a strided copy or a gather: a scatter-add to where each element came from. */
#ifndef SNUG_KERNELS_SCATTER_GRADIENT_H
#define SNUG_KERNELS_SCATTER_GRADIENT_H

#include "clamped_index.h"

/* The forward copy's loops, innermost first. For a gather, `indexed_loop` follows the indices. */
struct scatter_gradient {
    int32_t start, bytes, loop_count, indexed_loop, entries;
    int32_t turns[8], steps[8];
};

KERNEL void scatter_gradient(const struct scatter_gradient *p, struct rows gradient,
                             struct rows indices, struct rows output, int32_t first, int32_t end)
{
    const float *g = gradient.at;
    float *to = output.at;
    memset(to, 0, (size_t)p->bytes);
    for (int32_t i = first; i < end; i++) {
        int32_t at = p->start;
        for (int32_t loop = 0, rest = i; loop < p->loop_count; rest /= p->turns[loop++]) {
            int32_t turn = rest % p->turns[loop];
            if (indices.at && loop == p->indexed_loop)
                turn = wrapped_index(indices.at, 4, turn, p->entries, p->entries - 1);
            at += turn * p->steps[loop];
        }
        to[at] += g[i];
    }
}

#endif
