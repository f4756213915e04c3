/* The axis of a cumulative sum. A row holds all of that axis. */
#ifndef SNUG_KERNELS_CUMULATIVE_AXIS_H
#define SNUG_KERNELS_CUMULATIVE_AXIS_H

#include "rows.h"

struct cumulative_axis {
    int32_t lines;        /* In a row. Each is summed on its own. */
    int32_t depth, inner; /* The axis's size, and the product of the sizes after it. */
    int32_t origin, step; /* The first element to add, and the step to the next. */
    int32_t is_exclusive;
};

HELPER int32_t cumulative_start(const struct cumulative_axis *axis, int32_t line)
{
    return line / axis->inner * axis->depth * axis->inner + line % axis->inner + axis->origin;
}

#endif
