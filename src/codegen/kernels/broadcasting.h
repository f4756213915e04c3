/* Finds the elements of each operand that are broadcast to a row of the output. */
#ifndef SNUG_KERNELS_BROADCASTING_H
#define SNUG_KERNELS_BROADCASTING_H

#include "rows.h"

struct broadcast_operand {
    int32_t run_step, step; /* In elements; 0 where it repeats. */
    uint32_t repeats;       /* A bit for each outer axis along which it repeats. */
};

/* A row of the output is `runs` times `length` elements: in an image, columns times channels. */
struct broadcasting {
    int32_t runs, length;
    int32_t outer[6]; /* The axes that count rows, innermost first. */
    struct broadcast_operand operands[3];
};

HELPER const void *broadcast_row(const struct broadcasting *shape, int32_t operand,
                                 struct rows rows, int32_t row)
{
    int32_t own = 0, step = 1;
    const int32_t *extent = shape->outer;
    for (uint32_t repeats = shape->operands[operand].repeats; repeats; repeats >>= 1, extent++) {
        if (!(repeats & 1)) {
            own += row % *extent * step;
            step *= *extent;
        }
        row /= *extent;
    }
    return row_of(rows, own + row * step);
}

/* Loops over a row. `k` indexes the output, and `i` and `j` the first two operands. */
#define FOR_BROADCAST_PAIRS(shape, i, j, k)                                                        \
    for (int32_t k = 0, run = 0, i_step = (shape).operands[0].step,                                \
                 j_step = (shape).operands[1].step;                                                \
         run < (shape).runs; run++)                                                                \
        for (int32_t i = run * (shape).operands[0].run_step,                                       \
                     (j) = run * (shape).operands[1].run_step, run_end = (k) + (shape).length;     \
             (k) < run_end; (i) += i_step, (j) += j_step, (k)++)

#endif
