#ifndef SNUG_KERNELS_RSQRT_FLOAT_H
#define SNUG_KERNELS_RSQRT_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(rsqrt_float, 1 / sqrtf(x))

#endif
