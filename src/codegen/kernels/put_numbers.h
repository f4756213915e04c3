/* Writes numbers that are known at compile time, one to a row. */
#ifndef SNUG_KERNELS_PUT_NUMBERS_H
#define SNUG_KERNELS_PUT_NUMBERS_H

#include "rows.h"

struct put_numbers {
    const int32_t *numbers;
};

KERNEL void put_numbers(const struct put_numbers *p, struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++)
        *(int32_t *)row_of(output, row) = p->numbers[row];
}

#endif
