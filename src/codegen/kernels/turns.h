/* A loop runs several operators a few rows at a time. A turn is one step of its counter. From turn
 * `delay` on, each operator computes a row every `period` turns, just after the rows that it reads
 * are ready. Each iteration covers `batch` turns. */
#ifndef SNUG_KERNELS_TURNS_H
#define SNUG_KERNELS_TURNS_H

#include "rows.h"

struct due_rows {
    int32_t first, end;
};

HOT_HELPER int32_t rows_before(int32_t turn, int32_t delay, int32_t period, int32_t rows)
{
    return turn <= delay
               ? 0
               : min32((int32_t)((uint32_t)(turn - delay + period - 1) / (uint32_t)period), rows);
}

/* False if there are none. */
HOT_HELPER int find_due(struct due_rows *due, int32_t turn, int32_t batch, int32_t delay,
                        int32_t period, int32_t rows)
{
    if (batch == 1) {
        uint32_t since = (uint32_t)(turn - delay);
        if (since % (uint32_t)period != 0 || since >= (uint32_t)(rows * period))
            return 0;
        due->first = (int32_t)(since / (uint32_t)period), due->end = due->first + 1;
        return 1;
    }
    due->first = rows_before(turn, delay, period, rows);
    due->end = rows_before(turn + batch, delay, period, rows);
    return due->first < due->end;
}

#endif
