/* The logistic function of one float. */
#ifndef SNUG_KERNELS_REAL_LOGISTIC_H
#define SNUG_KERNELS_REAL_LOGISTIC_H

#include <math.h>

#include "rows.h"

/* The exponent is never positive, so the power cannot overflow. */
HELPER float real_logistic(float x)
{
    float power = expf(-fabsf(x));
    return (x < 0 ? power : 1) / (1 + power);
}

#endif
