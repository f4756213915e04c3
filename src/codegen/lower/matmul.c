/* Batched products of matrices. */
#include "codegen/kernels/matmul_float.h"
#include "codegen/kernels/matmul_int16.h"
#include "codegen/kernels/matmul_int8.h"
#include "codegen/lower/layers.h"
#include "codegen/lower/operands.h"

DEFINE_KERNEL(matmul_float, 3);
DEFINE_KERNEL(matmul_int16, 3);
DEFINE_KERNEL(matmul_int8, 4);

static snug_status set_shape(struct lowering *it, struct matrix_product *field,
                             const struct matrix_product *shape)
{
    *field = *shape;
    SET_IN(it, "shape.", field->rows, shape->rows);
    SET_IN(it, "shape.", field->depth, shape->depth);
    SET_IN(it, "shape.", field->columns, shape->columns);
    SET_IN(it, "shape.", field->is_left_transposed, shape->is_left_transposed);
    SET_IN(it, "shape.", field->left_step, shape->left_step);
    SET_IN(it, "shape.", field->right_step, shape->right_step);
    SET_IN(it, "shape.", field->column_step, shape->column_step);
    SET_LIST_IN(it, "shape.", field->batches, PRODUCT_BATCH_AXES);
    SET_LIST_IN(it, "shape.", field->left_batch_steps, PRODUCT_BATCH_AXES);
    SET_LIST_IN(it, "shape.", field->right_batch_steps, PRODUCT_BATCH_AXES);
    return SNUG_OK;
}

static snug_status call_float(struct lowering *it, const struct matrix_product *shape, int32_t rows)
{
    struct matmul_float *p;
    CALL(it, p, matmul_float, rows);
    return set_shape(it, &p->shape, shape);
}

static snug_status call_int16(struct lowering *it, const struct matrix_product *shape, int32_t rows)
{
    struct matmul_int16 *p;
    CALL(it, p, matmul_int16, rows);
    TRY(set_shape(it, &p->shape, shape));
    return snug_set_channel_scales(it, &p->scales, input_at(it, 0), true);
}

static snug_status call_int8(struct lowering *it, const struct matrix_product *shape, int32_t rows)
{
    struct matmul_int8 *p;
    CALL(it, p, matmul_int8, rows);
    TRY(set_shape(it, &p->shape, shape));
    SET(it, p->left_offset, -input_at(it, 0)->zero_point);
    SET(it, p->right_offset, -input_at(it, 1)->zero_point);
    return snug_set_channel_scales(it, &p->scales, input_at(it, 0), false);
}

static snug_status multiply(struct lowering *it, const struct matrix_product *shape)
{
    const struct value *left = input_at(it, 0), *right = input_at(it, 1),
                       *output = output_at(it, 0);
    enum element type = output->type;
    int32_t rows = output->elements / shape->columns;
    if (left->type != type || right->type != type ||
        (type != ELEMENT_FLOAT32 && type != ELEMENT_INT8 && type != ELEMENT_INT16))
        return snug_refuse_types(it);
    REQUIRE(it, type == ELEMENT_FLOAT32 || right->quantisation.count <= 1,
            "its second operand must have only one scale");
    TRY((type == ELEMENT_INT8    ? call_int8
         : type == ELEMENT_INT16 ? call_int16
                                 : call_float)(it, shape, rows));
    TRY(snug_pass(it, left, shape->is_left_transposed ? 0 : shape->depth * left->width));
    TRY(snug_pass(it, right, 0));
    if (type == ELEMENT_INT8)
        TRY(snug_pass(it, input_at(it, 2), 0));
    TRY(snug_pass(it, output, shape->columns * output->width));
    TRY(snug_count_products(it, (double)output->elements * shape->depth));
    if (shape->is_left_transposed || left->elements / shape->depth != rows)
        return SNUG_OK; /* The left factor is not read a row at a time, or not just once. */
    int64_t distance =
        (int64_t)(rows - 1) * MAX(shape->columns - shape->depth, 0) + shape->columns - 1;
    return snug_allow_trail(it, 0, distance * output->width);
}

static snug_status broadcast_batches(struct lowering *it, struct matrix_product *shape)
{
    int32_t left_step = 1, right_step = 1;
    for (int32_t axis = 0; axis < PRODUCT_BATCH_AXES; axis++) {
        int32_t left = size_from_end(input_at(it, 0), axis + 2),
                right = size_from_end(input_at(it, 1), axis + 2);
        shape->batches[axis] = MAX(left, right);
        REQUIRE(it,
                (left == right || MIN(left, right) == 1) &&
                    size_from_end(output_at(it, 0), axis + 2) == shape->batches[axis],
                "its batches do not broadcast to its output's");
        shape->left_batch_steps[axis] = left > 1 ? left_step : 0;
        shape->right_batch_steps[axis] = right > 1 ? right_step : 0;
        left_step *= left, right_step *= right;
    }
    return SNUG_OK;
}

static bool is_batch_of_matrices(const struct value *value)
{
    return value->rank >= 2 && value->rank <= 2 + PRODUCT_BATCH_AXES && value->elements;
}

snug_status snug_lower_matmul(struct lowering *it)
{
    const struct value *left = input_at(it, 0), *right = input_at(it, 1),
                       *output = output_at(it, 0);
    bool is_left_transposed = snug_setting(it, "turns_left"),
         is_right_transposed = snug_setting(it, "turns_right");
    REQUIRE(it,
            it->op->inputs.count == 2 && is_batch_of_matrices(left) &&
                is_batch_of_matrices(right) && is_batch_of_matrices(output),
            "it needs two inputs and an output of 2 to 5 axes, not empty");
    struct matrix_product shape = {.rows = size_from_end(left, !is_left_transposed),
                                   .depth = size_from_end(left, is_left_transposed),
                                   .columns = size_from_end(right, is_right_transposed),
                                   .is_left_transposed = is_left_transposed};
    REQUIRE(it,
            size_from_end(right, !is_right_transposed) == shape.depth &&
                size_from_end(output, 1) == shape.rows && size_from_end(output, 0) == shape.columns,
            "the shapes of its matrices do not agree");
    shape.left_step = is_left_transposed ? shape.rows : 1;
    shape.right_step = is_right_transposed ? 1 : shape.columns;
    shape.column_step = is_right_transposed ? shape.depth : 1;
    TRY(broadcast_batches(it, &shape));
    return multiply(it, &shape);
}

snug_status snug_lower_dense_as_matmul(struct lowering *it)
{
    int32_t units = input_at(it, 1)->shape[0], depth = input_at(it, 1)->shape[1];
    return multiply(it, &(struct matrix_product){.rows = output_at(it, 0)->elements / units,
                                                 .depth = depth,
                                                 .columns = units,
                                                 .left_step = 1,
                                                 .right_step = 1,
                                                 .column_step = depth,
                                                 .batches = {1, 1, 1}});
}
