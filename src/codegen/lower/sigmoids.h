/* What LSTM and softmax share with the logistic function and tanh. */
#ifndef SNUG_CODEGEN_LOWER_SIGMOIDS_H
#define SNUG_CODEGEN_LOWER_SIGMOIDS_H

#include "codegen/kernels/sigmoid_curve.h"
#include "codegen/lowering.h"

enum {
    CURVE_ENTRIES = 256
};

/* The table for kernels/sigmoid_curve.h, or NULL if there is no memory. */
const int16_t *snug_sigmoid_curve(struct pool *pool);

/* e^-x in Q0.31, with gemmlowp's roundings. x is 0 or more, and has `bits` fraction bits. */
int32_t snug_exp_of_minus(int32_t x, int32_t bits);

#endif
