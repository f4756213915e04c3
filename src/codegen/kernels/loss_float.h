/* A loss, and its gradient. A row is one vector of scores. */
#ifndef SNUG_KERNELS_LOSS_FLOAT_H
#define SNUG_KERNELS_LOSS_FLOAT_H

#include "real_logistic.h"

enum loss_kind {
    LOSS_MSE = 1,
    LOSS_CROSS_SOFTMAX,
    LOSS_CROSS_SIGMOID
};

struct loss_float {
    int32_t kind, length;
    float weight; /* Of each term in the mean. */
};

/* Returns the logarithm of the sum of the scores' exponentials. */
HELPER float log_sum_exp(const float *x, int32_t length)
{
    float top = x[0], sum = 0;
    for (int32_t i = 1; i < length; i++)
        top = x[i] > top ? x[i] : top;
    for (int32_t i = 0; i < length; i++)
        sum += expf(x[i] - top);
    return top + logf(sum);
}

KERNEL void loss_float(const struct loss_float *p, struct rows scores, struct rows labels,
                       struct rows gradient, struct rows loss, int32_t first, int32_t end)
{
    float total = 0;
    for (int32_t row = first; row < end; row++) {
        const float *xs = row_of(scores, row), *ys = row_of(labels, row);
        const float norm = p->kind == LOSS_CROSS_SOFTMAX ? log_sum_exp(xs, p->length) : 0;
        float *to = row_of(gradient, row), mass = 0, sum = 0;
        for (int32_t i = 0; i < p->length; i++)
            mass += ys[i];
        for (int32_t i = 0; i < p->length; i++) {
            const float x = xs[i], y = ys[i];
            if (p->kind == LOSS_MSE) {
                sum += (x - y) * (x - y);
                to[i] = p->weight * 2 * (x - y);
            } else if (p->kind == LOSS_CROSS_SOFTMAX) {
                sum += y * (norm - x);
                to[i] = p->weight * (mass * expf(x - norm) - y);
            } else {
                sum += (x > 0 ? x : 0) - x * y + log1pf(expf(-fabsf(x)));
                to[i] = p->weight * (real_logistic(x) - y);
            }
        }
        total += sum;
    }
    *(float *)loss.at = total * p->weight;
}

#endif
