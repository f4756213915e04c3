#ifndef SNUG_KERNELS_GELU_BY_TANH_FLOAT_H
#define SNUG_KERNELS_GELU_BY_TANH_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(gelu_by_tanh_float,
                      0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x))))

#endif
