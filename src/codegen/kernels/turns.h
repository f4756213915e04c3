/* A loop runs several operators a row at a time. Each makes a row every `period` turns, from the
 * turn `delay` on, so that it comes just after the rows that it reads. */
#ifndef SNUG_KERNELS_TURNS_H
#define SNUG_KERNELS_TURNS_H

#include "rows.h"

/* -1 if none is due. */
HELPER int32_t row_due(int32_t turn, int32_t delay, int32_t period, int32_t rows)
{
    int32_t since = turn - delay;
    return since >= 0 && since % period == 0 && since / period < rows ? since / period : -1;
}

#endif
