/* What the SVDF kernels share. A row is one sample of the batch. Its state holds each filter's
 * latest `memory` results, oldest first, and `rank` filters add up to one unit. */
#ifndef SNUG_KERNELS_SVDF_SHAPE_H
#define SNUG_KERNELS_SVDF_SHAPE_H

#include "simd.h"

struct svdf_shape {
    int32_t depth, units, rank, memory;
};

/* Drops each filter's oldest result. It lands in the previous filter's newest slot, which is
 * written next. */
HELPER void svdf_shift_state(const struct svdf_shape *shape, void *state, size_t width)
{
    const size_t bytes = (size_t)(shape->units * shape->rank * shape->memory - 1) * width;
    int8_t *at = state;
    /* At such a short distance, memmove() goes byte by byte. */
#if defined(WITH_HELIUM)
    const size_t done = bytes / 16 * 16;
    for (size_t i = 0; i < done; i += 16)
        vstrbq_s8(at + i, vldrbq_s8(at + i + width));
#elif defined(WITH_DSP)
    const size_t done = bytes / 4 * 4;
    for (size_t i = 0; i < done; i += 4)
        put_word(at + i, word_at(at + i + width));
#else
    const size_t done = 0;
#endif
    memmove(at + done, at + done + width, bytes - done);
}

#endif
