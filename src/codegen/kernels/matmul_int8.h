/* Batched matrix products of int8, and dense layers whose weights have a zero point or are not
 * constant. */
#ifndef SNUG_KERNELS_MATMUL_INT8_H
#define SNUG_KERNELS_MATMUL_INT8_H

#include "channel_scales.h"
#include "matrix_product.h"

struct matmul_int8 {
    struct matrix_product shape;
    struct channel_scales scales;
    int32_t left_offset, right_offset;
};

KERNEL void matmul_int8(const struct matmul_int8 *p, struct rows left, struct rows right,
                        struct rows biases, struct rows output, int32_t first, int32_t end)
{
    const struct matrix_product *shape = &p->shape;
    const int32_t *bias = biases.at;
    for (int32_t row = first; row < end; row++) {
        const int8_t *x = product_left_of(shape, left, row, sizeof *x);
        const int8_t *matrix = product_right_of(shape, right, row, sizeof *matrix);
        int8_t *to = row_of(output, row);
        for (ptrdiff_t column = 0; column < shape->columns; column++) {
            const int8_t *y = matrix + column * shape->column_step;
            uint32_t sum = bias ? (uint32_t)bias[column] : 0;
            for (ptrdiff_t k = 0; k < shape->depth; k++)
                sum += (uint32_t)((x[k * shape->left_step] + p->left_offset) *
                                  (y[k * shape->right_step] + p->right_offset));
            to[column] = (int8_t)scale_channel(&p->scales, 0, sum);
        }
    }
}

#endif
