#ifndef SNUG_KERNELS_HARD_SWISH_FLOAT_H
#define SNUG_KERNELS_HARD_SWISH_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(hard_swish_float, (x < -3 ? 0 : x > 3 ? 6 : x + 3) * x / 6)

#endif
