/* Tiled operators and tensors get new tables, which must keep every field of the old ones. A field
 * that is newer than our schema has an unknown width and meaning, so its owner is not tiled. */
#include "formats/tflite/tiling/tiling.h"

/* A letter for each field: 'b' for a byte, 'i' for an int, 'p' for a flatbuffer offset, and '-' for
 * one that is not copied. 'z' is an int whose default is not 0, so an explicit 0 is kept. */
static const char *const FIELDS[] = {[TABLE_OPERATOR] = "i--bppbpp--bpz",
                                     [TABLE_TENSOR] = "-bipp---bp-",
                                     [TABLE_SUBGRAPH] = "-pp-pz"};

void snug_tflite_copy_fields(struct flatbuffer *file, struct table old, enum table_kind kind,
                             int64_t *fields)
{
    const char *letters = FIELDS[kind];
    for (uint32_t i = 0; letters[i]; i++) {
        if (letters[i] == '-' || !snug_fb_field(file, old, i, 1))
            fields[i] = 0;
        else if (letters[i] == 'p')
            fields[i] = (int64_t)snug_fb_target(file, old, i);
        else
            fields[i] = (int64_t)snug_fb_scalar(file, old, i, letters[i] == 'b' ? 1 : 4) +
                        (letters[i] == 'z' ? EVEN_IF_ZERO : 0);
    }
}

static bool has_unknown_fields(struct flatbuffer *file, struct table table, size_t known)
{
    for (size_t i = known; i < table.field_count; i++)
        if (snug_fb_field(file, table, (uint32_t)i, 1))
            return true;
    return false;
}

/* Parts share the whole operator's options. A newer option could depend on shapes, unless the
 * operator is elementwise. */
static size_t count_known_options(const struct lite_op *op)
{
    switch (op->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D:
    case OP_L2_POOL_2D:
        return strlen(snug_tflite_window_fields(op->code));
    case OP_FULLY_CONNECTED:
    case OP_TRANSPOSE_CONV:
        return 5;
    case OP_BATCH_MATMUL:
        return 3;
    case OP_CONCATENATION:
    case OP_RESIZE_NEAREST_NEIGHBOR:
        return 2;
    case OP_RESHAPE:
    case OP_SQUEEZE:
    case OP_SOFTMAX:
    case OP_L2_NORMALIZATION:
        return 1;
    default:
        return snug_tflite_is_elementwise(op->code) ? SIZE_MAX : 0;
    }
}

/* Sparsity describes the layout of the whole. A sparse weight is never cut. */
static bool can_copy_tensor(struct flatbuffer *file, struct table tensor, bool is_weight)
{
    struct table quantization = snug_fb_table(file, tensor, TENSOR_QUANTIZATION);
    return !has_unknown_fields(file, tensor, TENSOR_KNOWN_FIELDS) &&
           !has_unknown_fields(file, quantization, QUANTIZATION_KNOWN_FIELDS) &&
           (is_weight || !snug_fb_field(file, tensor, TENSOR_SPARSITY, 4));
}

static bool can_copy_tensors(const struct call *call, struct vector tables, struct ids operands)
{
    FOR_EACH (const uint32_t, id, operands)
        if (*id < tables.count &&
            !can_copy_tensor(call->file, snug_fb_table_at(call->file, tables, *id),
                             call->lite->tensors.at[*id].has_data))
            return false;
    return true;
}

bool snug_tflite_can_copy_fields(const struct call *call)
{
    struct flatbuffer *file = call->file;
    const struct lite *lite = call->lite;
    struct table main =
        snug_fb_table_at(file, snug_fb_span(file, lite->root, MODEL_SUBGRAPHS, 4), 0);
    struct vector tensors = snug_fb_span(file, main, SUBGRAPH_TENSORS, 4);
    struct table op = snug_fb_table_at(file, snug_fb_span(file, main, SUBGRAPH_OPERATORS, 4),
                                       (uint32_t)(call->op - lite->ops.at));
    return !has_unknown_fields(file, main, SUBGRAPH_KNOWN_FIELDS) &&
           !has_unknown_fields(file, op, OPERATOR_KNOWN_FIELDS) &&
           !has_unknown_fields(file, call->op->options, count_known_options(call->op)) &&
           !snug_fb_scalar(file, op, OPERATOR_LARGE_SIZE, 8) &&
           can_copy_tensors(call, tensors, call->op->inputs) &&
           can_copy_tensors(call, tensors, call->op->outputs);
}
