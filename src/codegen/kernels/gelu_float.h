#ifndef SNUG_KERNELS_GELU_FLOAT_H
#define SNUG_KERNELS_GELU_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(gelu_float, 0.5F * x * erfcf(-0.70710678F * x))

#endif
