/* Copies the samples for this training pass out of the whole batch. */
#ifndef SNUG_KERNELS_COPY_BATCH_PART_H
#define SNUG_KERNELS_COPY_BATCH_PART_H

#include "progress.h"

struct copy_batch_part {
    int32_t bytes;
};

KERNEL void copy_batch_part(const struct copy_batch_part *p, struct rows batch,
                            struct rows progress, struct rows output, int32_t first, int32_t end)
{
    (void)first, (void)end;
    memcpy(output.at, row_of(batch, ((const struct training_progress *)progress.at)->part),
           (size_t)p->bytes);
}

#endif
