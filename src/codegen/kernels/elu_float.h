#ifndef SNUG_KERNELS_ELU_FLOAT_H
#define SNUG_KERNELS_ELU_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(elu_float, x < 0 ? expm1f(x) : x)

#endif
