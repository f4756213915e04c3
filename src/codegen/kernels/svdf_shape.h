/* What the SVDF kernels share. A row is one member of the batch. Its state holds each filter's
 * latest `memory` results, oldest first, and `rank` filters add up to one unit. */
#ifndef SNUG_KERNELS_SVDF_SHAPE_H
#define SNUG_KERNELS_SVDF_SHAPE_H

#include "simd.h"

struct svdf_shape {
    int32_t depth, units, rank, memory;
};

/* Each filter's oldest result lands in the place for the newest of the filter before. */
HELPER void svdf_forget_oldest(const struct svdf_shape *shape, void *state, size_t width)
{
    const size_t bytes = (size_t)(shape->units * shape->rank * shape->memory - 1) * width;
    int8_t *at = state;
    /* The C library moves such close bytes one by one. */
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
