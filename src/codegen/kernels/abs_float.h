#ifndef SNUG_KERNELS_ABS_FLOAT_H
#define SNUG_KERNELS_ABS_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(abs_float, fabsf(x))

#endif
