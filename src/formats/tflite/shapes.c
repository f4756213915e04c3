/* Tensor sizes. A few kernels work out their output's shape at set-up, whatever the file says. */
#include "base/arith.h"
#include "formats/tflite/tflite.h"

enum {
    BLOCK_SIZE
};

struct lite_shape {
    int64_t at[2 * MAX_RANK];
    uint32_t rank;
};

const struct lite_tensor *snug_tflite_operand(const struct lite *lite, struct ids operands,
                                              size_t index)
{
    static const struct lite_tensor ABSENT = {.name = ""};
    return index < operands.count && operands.at[index] != SNUG_NONE
               ? &lite->tensors.at[operands.at[index]]
               : &ABSENT;
}

static uint64_t product(const int64_t *shape, uint32_t rank)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < rank; i++)
        count = saturating_mul(count, (uint64_t)MAX(shape[i], 0));
    return count;
}

uint64_t snug_tflite_elements(const struct lite_tensor *tensor)
{
    return product(tensor->shape, tensor->rank);
}

static int64_t option(struct lite *lite, const struct lite_op *op, uint32_t field)
{
    return (int32_t)snug_fb_scalar(&lite->file, op->options, field, 4);
}

static void append(struct lite_shape *shape, const struct lite_tensor *tensor, int64_t first,
                   int64_t end)
{
    for (int64_t axis = MAX(first, 0); axis < MIN(end, (int64_t)tensor->rank); axis++)
        shape->at[shape->rank++] = tensor->shape[axis];
}

static void resolve_reshape(const struct lite_op *op, const struct lite_tensor *input,
                            struct lite_tensor *output)
{
    if (op->inputs.count == 1 && output->rank == 1 && output->shape[0] == 0)
        output->rank = 0; /* How old converters wrote a scalar. */
    for (uint32_t i = 0; i < output->rank; i++) {
        if (output->shape[i] == -1) {
            output->shape[i] = 1;
            uint64_t others = snug_tflite_elements(output);
            uint64_t open = others ? snug_tflite_elements(input) / others : 0;
            output->shape[i] = (int64_t)MIN(open, MAX_BYTES);
            return;
        }
    }
}

static void matmul_shape(struct lite *lite, const struct lite_op *op, const struct lite_tensor *x,
                         const struct lite_tensor *y, struct lite_shape *shape)
{
    int64_t x_rank = x->rank, y_rank = y->rank;
    bool x_adjoint = snug_fb_scalar(&lite->file, op->options, MATMUL_ADJOINT_X, 1),
         y_adjoint = snug_fb_scalar(&lite->file, op->options, MATMUL_ADJOINT_Y, 1);
    for (int64_t back = MAX(x_rank, y_rank); back > 2; back--)
        shape->at[shape->rank++] =
            MAX(dimension_of(x, x_rank - back), dimension_of(y, y_rank - back));
    shape->at[shape->rank++] = dimension_of(x, x_rank - 2 + x_adjoint);
    shape->at[shape->rank++] = dimension_of(y, y_rank - 1 - y_adjoint);
}

static int64_t pooled(struct lite *lite, const struct lite_op *op, int64_t size,
                      uint32_t stride_field, uint32_t filter_field)
{
    int64_t stride = option(lite, op, stride_field);
    bool padded = !snug_fb_scalar(&lite->file, op->options, WINDOW_PADDING, 1);
    return stride > 0 ? (size + stride - (padded ? 1 : option(lite, op, filter_field))) / stride
                      : 0;
}

static struct lite_shape regrouped(const struct lite_tensor *x, int64_t block, bool to_space)
{
    int64_t height = dimension_of(x, 1), width = dimension_of(x, 2), depth = dimension_of(x, 3);
    if (block < 1 || block > INT16_MAX || MAX(height, MAX(width, depth)) > INT32_MAX ||
        MIN(height, MIN(width, depth)) < 0)
        return (struct lite_shape){{0}, 1};
    if (to_space)
        return (struct lite_shape){
            {dimension_of(x, 0), height * block, width * block, depth / block / block}, 4};
    return (struct lite_shape){
        {dimension_of(x, 0), height / block, width / block, depth * block * block}, 4};
}

/* False if the kernel takes the shape from the file. */
static bool derive_shape(struct lite *lite, const struct lite_op *op, struct lite_shape *shape)
{
    const struct lite_tensor *x = snug_tflite_operand(lite, op->inputs, 0),
                             *y = snug_tflite_operand(lite, op->inputs, 1);
    shape->rank = 0;
    switch (op->code) {
    case OP_GATHER: {
        int64_t axis = option(lite, op, GATHER_AXIS), batch = option(lite, op, GATHER_BATCH_DIMS);
        axis += axis < 0 ? x->rank : 0;
        append(shape, x, 0, axis);
        append(shape, y, batch < 0 ? batch + y->rank : batch, y->rank);
        append(shape, x, axis + 1, x->rank);
        return true;
    }
    case OP_GATHER_ND:
        append(shape, y, 0, (int64_t)y->rank - 1);
        append(shape, x, dimension_of(y, (int64_t)y->rank - 1), x->rank);
        return true;
    case OP_EMBEDDING_LOOKUP:
        append(shape, x, 0, 1);
        append(shape, y, 1, y->rank);
        return true;
    case OP_BATCH_MATMUL:
        matmul_shape(lite, op, x, y, shape);
        return true;
    case OP_DEPTH_TO_SPACE:
    case OP_SPACE_TO_DEPTH:
        *shape = regrouped(x, option(lite, op, BLOCK_SIZE), op->code == OP_DEPTH_TO_SPACE);
        return true;
    case OP_L2_POOL_2D:
        *shape = (struct lite_shape){
            {dimension_of(x, 0),
             pooled(lite, op, dimension_of(x, 1), WINDOW_STRIDE_H, POOL_FILTER_H),
             pooled(lite, op, dimension_of(x, 2), WINDOW_STRIDE_W, POOL_FILTER_W),
             dimension_of(x, 3)},
            4};
        return true;
    default:
        return false;
    }
}

static snug_status prepare(struct lite *lite, struct lite_op *op)
{
    struct lite_shape shape;
    if (!op->outputs.count || op->outputs.at[0] == SNUG_NONE)
        return SNUG_OK;
    struct lite_tensor *output = &lite->tensors.at[op->outputs.at[0]];
    output->is_handle |= op->code == OP_VAR_HANDLE;
    for (size_t i = 0; is_custom(op, "TFLM_DECODE") && i < op->outputs.count; i++)
        if (op->outputs.at[i] != SNUG_NONE)
            lite->tensors.at[op->outputs.at[i]].is_decoded = true;
    for (uint32_t i = 0; op->code == OP_RESHAPE && i < output->rank; i++)
        op->resolves_shape |= output->shape[i] == -1;
    if (op->code == OP_RESHAPE)
        resolve_reshape(op, snug_tflite_operand(lite, op->inputs, 0), output);
    /* Other builds of a kernel may trust the file, so a tensor is never made smaller. */
    if (derive_shape(lite, op, &shape) && shape.rank <= MAX_RANK &&
        product(shape.at, shape.rank) > snug_tflite_elements(output)) {
        NEED(output->shape = snug_copy(lite->pool, shape.at, shape.rank * sizeof *shape.at));
        output->rank = shape.rank;
    }
    return SNUG_OK;
}

snug_status snug_tflite_size_tensors(struct lite *lite, snug_error *err)
{
    for (size_t i = 0; i < lite->ops.count; i++)
        TRY(prepare(lite, &lite->ops.at[i]));
    for (size_t t = 0; t < lite->tensors.count; t++) {
        struct lite_tensor *tensor = &lite->tensors.at[t];
        uint64_t bytes = saturating_mul(snug_tflite_elements(tensor), width_of(tensor));
        for (uint32_t i = 0; i < tensor->rank; i++)
            if (tensor->shape[i] < 0 && !tensor->has_data)
                return BAD_INPUT(err,
                                 "tensor %zu ('%s') has a negative dimension, %" PRId64
                                 ": convert the model with fixed shapes",
                                 t, tensor->name, tensor->shape[i]);
        if (bytes > (tensor->has_data ? MAX_BYTES / 2 : INT32_MAX))
            return BAD_INPUT(err, "tensor %zu ('%s') is too large: its size passes 2 GiB", t,
                             tensor->name);
        tensor->bytes = round_up(bytes, ARENA_ALIGNMENT);
    }
    return snug_fb_status(&lite->file, err);
}
