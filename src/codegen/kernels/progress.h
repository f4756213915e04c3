/* How far training has come. It lies in the state. */
#ifndef SNUG_KERNELS_PROGRESS_H
#define SNUG_KERNELS_PROGRESS_H

#include "rows.h"

struct training_progress {
    float rate;       /* The learning rate. */
    float loss;       /* Of the batch's parts so far. */
    float decayed[2]; /* Adam's two decays, to the power of the steps taken. */
    uint32_t steps;
    int32_t part;
    uint8_t goes_on[4]; /* The first is not 0 while the batch has further parts. */
};

#endif
