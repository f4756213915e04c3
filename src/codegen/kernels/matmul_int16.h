/* Batched matrix products of int16. */
#ifndef SNUG_KERNELS_MATMUL_INT16_H
#define SNUG_KERNELS_MATMUL_INT16_H

#include "channel_scales.h"
#include "matrix_product.h"

struct matmul_int16 {
    struct matrix_product shape;
    struct channel_scales scales;
};

KERNEL void matmul_int16(const struct matmul_int16 *p, struct rows left, struct rows right,
                         struct rows output, int32_t first, int32_t end)
{
    const struct matrix_product *shape = &p->shape;
    for (int32_t row = first; row < end; row++) {
        const int16_t *x = product_left_of(shape, left, row, sizeof *x);
        const int16_t *matrix = product_right_of(shape, right, row, sizeof *matrix);
        int16_t *to = row_of(output, row);
        for (ptrdiff_t column = 0; column < shape->columns; column++) {
            const int16_t *y = matrix + column * shape->column_step;
            int64_t sum = 0;
            for (ptrdiff_t k = 0; k < shape->depth; k++)
                sum += (int64_t)x[k * shape->left_step] * y[k * shape->right_step];
            to[column] = (int16_t)scale_wide_channel(&p->scales, 0, (uint64_t)sum);
        }
    }
}

#endif
