/* Batched matrix products of floats. */
#ifndef SNUG_KERNELS_MATMUL_FLOAT_H
#define SNUG_KERNELS_MATMUL_FLOAT_H

#include "matrix_product.h"

struct matmul_float {
    struct matrix_product shape;
};

KERNEL void matmul_float(const struct matmul_float *p, struct rows left, struct rows right,
                         struct rows output, int32_t first, int32_t end)
{
    const struct matrix_product *shape = &p->shape;
    for (int32_t row = first; row < end; row++) {
        const float *x = product_left_of(shape, left, row, sizeof *x);
        const float *matrix = product_right_of(shape, right, row, sizeof *matrix);
        float *to = row_of(output, row);
        for (ptrdiff_t column = 0; column < shape->columns; column++) {
            const float *y = matrix + column * shape->column_step;
            float sum = 0;
            for (ptrdiff_t k = 0; k < shape->depth; k++)
                sum += x[k * shape->left_step] * y[k * shape->right_step];
            to[column] = sum;
        }
    }
}

#endif
