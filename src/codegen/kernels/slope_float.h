/* The backward pass of an elementwise function: the gradient times its derivative, or slope. */
#ifndef SNUG_KERNELS_SLOPE_FLOAT_H
#define SNUG_KERNELS_SLOPE_FLOAT_H

#include <math.h>

#include "rows.h"

/* Those before SLOPE_ABS are computed from the function's output, and the rest from its input. */
enum slope {
    SLOPE_RELU,
    SLOPE_RELU6,
    SLOPE_LEAKY_RELU,
    SLOPE_LOGISTIC,
    SLOPE_TANH,
    SLOPE_ELU,
    SLOPE_EXP,
    SLOPE_SQRT,
    SLOPE_RSQRT,
    SLOPE_ABS,
    SLOPE_SQUARE,
    SLOPE_LOG,
    SLOPE_SIN,
    SLOPE_COS,
    SLOPE_ERF,
    SLOPE_GELU,
    SLOPE_GELU_BY_TANH,
    SLOPE_HARD_SWISH
};

struct slope_float {
    int32_t function;
    float leak;
};

HELPER float slope_of_gelu_by_tanh(float x)
{
    float t = tanhf(0.79788456F * (x + 0.044715F * x * x * x));
    return 0.5F * (1 + t + x * (1 - t * t) * 0.79788456F * (1 + 0.134145F * x * x));
}

HELPER float slope_at(const struct slope_float *p, float v)
{
    switch (p->function) {
    case SLOPE_RELU:
    case SLOPE_LEAKY_RELU:
        return v > 0 ? 1 : p->leak;
    case SLOPE_RELU6:
        return v > 0 && v < 6 ? 1 : 0;
    case SLOPE_LOGISTIC:
        return v * (1 - v);
    case SLOPE_TANH:
        return 1 - v * v;
    case SLOPE_ELU:
        return v > 0 ? 1 : v + 1;
    case SLOPE_EXP:
        return v;
    case SLOPE_SQRT:
        return 0.5F / v;
    case SLOPE_RSQRT:
        return -0.5F * v * v * v;
    case SLOPE_ABS:
        return (float)((v > 0) - (v < 0));
    case SLOPE_SQUARE:
        return 2 * v;
    case SLOPE_LOG:
        return 1 / v;
    case SLOPE_SIN:
        return cosf(v);
    case SLOPE_COS:
        return -sinf(v);
    case SLOPE_ERF:
        return 1.12837917F * expf(-v * v);
    case SLOPE_GELU:
        return 0.5F * erfcf(-0.70710678F * v) + 0.39894228F * v * expf(-0.5F * v * v);
    case SLOPE_GELU_BY_TANH:
        return slope_of_gelu_by_tanh(v);
    default:
        return v < -3 ? 0 : v > 3 ? 1 : v / 3 + 0.5F;
    }
}

KERNEL void slope_float(const struct slope_float *p, struct rows gradient, struct rows saved,
                        struct rows output, int32_t first, int32_t end)
{
    const float *g = gradient.at, *v = saved.at;
    float *to = output.at;
    for (int32_t i = first; i < end; i++)
        to[i] = g[i] * slope_at(p, v[i]);
}

#endif
