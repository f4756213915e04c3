/* Finds the operands for one row of a batched matrix product. */
#ifndef SNUG_KERNELS_MATRIX_PRODUCT_H
#define SNUG_KERNELS_MATRIX_PRODUCT_H

#include "rows.h"

#define PRODUCT_BATCH_AXES 3

/* A rows x depth matrix times a depth x columns one. The right factor is passed whole, and so is
 * the left if it is stored transposed. */
struct matrix_product {
    int32_t rows, depth, columns, is_left_transposed;
    int32_t left_step, right_step, column_step; /* In elements; the first two go along the depth. */
    /* Innermost first. The steps count matrices, and are 0 where a factor is broadcast. */
    int32_t batches[PRODUCT_BATCH_AXES], left_batch_steps[PRODUCT_BATCH_AXES],
        right_batch_steps[PRODUCT_BATCH_AXES];
};

HELPER ptrdiff_t product_batch_of(const struct matrix_product *p, const int32_t *steps, int32_t row)
{
    int32_t batch = row / p->rows, matrix = 0;
    for (int axis = 0; axis < PRODUCT_BATCH_AXES; batch /= p->batches[axis++])
        matrix += batch % p->batches[axis] * steps[axis];
    return matrix;
}

HELPER const void *product_left_of(const struct matrix_product *p, struct rows left, int32_t row,
                                   ptrdiff_t width)
{
    ptrdiff_t top = product_batch_of(p, p->left_batch_steps, row) * p->rows;
    if (p->is_left_transposed)
        return (const char *)left.at + (top * p->depth + row % p->rows) * width;
    return row_of(left, (int32_t)top + row % p->rows);
}

HELPER const void *product_right_of(const struct matrix_product *p, struct rows right, int32_t row,
                                    ptrdiff_t width)
{
    ptrdiff_t matrix = product_batch_of(p, p->right_batch_steps, row);
    return (const char *)right.at + matrix * p->depth * p->columns * width;
}

#endif
