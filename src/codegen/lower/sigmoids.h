/* What the gates of an LSTM share with the operators LOGISTIC and TANH. */
#ifndef SNUG_CODEGEN_LOWER_SIGMOIDS_H
#define SNUG_CODEGEN_LOWER_SIGMOIDS_H

#include "codegen/kernels/squash_curve.h"
#include "codegen/lowering.h"

enum {
    CURVE_ENTRIES = 256
};

/* The table for kernels/squash_curve.h, or NULL if there is no memory. */
const int16_t *snug_squash_curve(struct pool *pool);

#endif
