/* SGD, with or without momentum, and Adam (Kingma and Ba, 2015). */
#ifndef SNUG_KERNELS_UPDATE_WEIGHTS_H
#define SNUG_KERNELS_UPDATE_WEIGHTS_H

#include <math.h>

#include "progress.h"

/* `memory` holds the first moments, then the second, and then, if the batch is in parts, the
 * accumulated gradients. */
struct update_weights {
    int32_t count, moments, parts;
    float decays[2], epsilon;
};

KERNEL void update_weights(const struct update_weights *p, struct rows gradient,
                           struct rows progress, struct rows weights, struct rows memory,
                           int32_t first, int32_t end)
{
    const struct training_progress *now = progress.at;
    const float *given = gradient.at, first_decay = p->decays[0], second_decay = p->decays[1];
    const float first_gain = 1 / (1 - now->decayed[0] * first_decay),
                second_gain = 1 / (1 - now->decayed[1] * second_decay);
    const ptrdiff_t count = p->count, sums = count * p->moments;
    float *w = weights.at, *kept = memory.at;
    (void)first, (void)end;
    for (ptrdiff_t i = 0; i < count; i++) {
        float g = given[i] + (now->part ? kept[sums + i] : 0);
        if (now->part + 1 < p->parts) {
            kept[sums + i] = g;
            continue;
        }
        if (p->moments == 1) {
            g = kept[i] = first_decay * kept[i] + g;
        } else if (p->moments == 2) {
            kept[i] = first_decay * kept[i] + (1 - first_decay) * g;
            kept[count + i] = second_decay * kept[count + i] + (1 - second_decay) * g * g;
            g = kept[i] * first_gain / (sqrtf(kept[count + i] * second_gain) + p->epsilon);
        }
        w[i] -= now->rate * g;
    }
}

#endif
