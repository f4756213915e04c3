#ifndef SNUG_KERNELS_EXP_FLOAT_H
#define SNUG_KERNELS_EXP_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(exp_float, expf(x))

#endif
