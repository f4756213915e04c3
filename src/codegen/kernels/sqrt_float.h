#ifndef SNUG_KERNELS_SQRT_FLOAT_H
#define SNUG_KERNELS_SQRT_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(sqrt_float, sqrtf(x))

#endif
