#ifndef SNUG_KERNELS_SIN_FLOAT_H
#define SNUG_KERNELS_SIN_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(sin_float, sinf(x))

#endif
