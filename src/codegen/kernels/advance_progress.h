/* Ends a training pass over one part of the batch, and outputs the loss so far. */
#ifndef SNUG_KERNELS_ADVANCE_PROGRESS_H
#define SNUG_KERNELS_ADVANCE_PROGRESS_H

#include "progress.h"

struct advance_progress {
    int32_t parts;
    float decays[2];
};

KERNEL void advance_progress(const struct advance_progress *p, struct rows loss,
                             struct rows progress, struct rows output, int32_t first, int32_t end)
{
    struct training_progress *now = progress.at;
    (void)first, (void)end;
    now->loss = (now->part ? now->loss : 0) + *(const float *)loss.at;
    *(float *)output.at = now->loss;
    now->part = (now->part + 1) % p->parts;
    now->goes_on[0] = now->part != 0;
    if (now->part)
        return;
    now->steps++;
    for (int i = 0; i < 2; i++)
        now->decayed[i] *= p->decays[i];
}

#endif
