#ifndef SNUG_KERNELS_ERF_FLOAT_H
#define SNUG_KERNELS_ERF_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(erf_float, erff(x))

#endif
