/* From the flatbuffer to plain arrays, with every index checked. */
#include "base/arith.h"
#include "base/names.h"
#include "formats/tflite/tflite.h"

struct lite_parser {
    struct lite *lite;
    struct flatbuffer *file;
    struct vector opcodes, subgraphs;
    struct stored_buffer *buffers;
    snug_error *err;
};

/* A bad value most likely comes from an earlier bad offset, so that is reported first. */
#define CORRUPT(parser, ...)                                                                       \
    ((parser)->file->trouble ? snug_fb_status((parser)->file, (parser)->err)                       \
                             : BAD_INPUT((parser)->err, __VA_ARGS__))

static snug_status read_string(const struct lite_parser *parser, struct table table, uint32_t field,
                               const char **string)
{
    struct vector text = snug_fb_vector(parser->file, table, field, 1);
    NEED(*string = snug_copy_name(parser->lite->pool,
                                  (const char *)parser->file->bytes.at + text.at, text.count));
    return SNUG_OK;
}

/* An offset of 0 or 1 says that there is no such data. */
static snug_status read_outside_data(const struct lite_parser *parser, struct table table,
                                     uint32_t offset_field, uint64_t *size)
{
    size_t field = snug_fb_field(parser->file, table, offset_field, 8);
    uint64_t offset = snug_fb_scalar(parser->file, table, offset_field, 8);
    if (offset <= 1)
        return SNUG_OK;
    *size = snug_fb_scalar(parser->file, table, offset_field + 1, 8);
    if (saturating_add(offset, *size) > parser->file->bytes.size)
        return CORRUPT(parser, "byte %zu points to data past the end: the file is truncated",
                       field);
    PUSH(parser->lite->pool, parser->lite->absolute_fields, field);
    return SNUG_OK;
}

static snug_status read_buffers(struct lite_parser *parser)
{
    struct lite *lite = parser->lite;
    lite->buffers = snug_fb_vector(parser->file, lite->root, MODEL_BUFFERS, 4);
    NEW(lite->pool, parser->buffers, lite->buffers.count);
    for (uint32_t i = 0; i < lite->buffers.count; i++) {
        struct table table = snug_fb_table_at(parser->file, lite->buffers, i);
        struct stored_buffer *buffer = &parser->buffers[i];
        buffer->data = snug_fb_span(parser->file, table, BUFFER_DATA, 1);
        buffer->size = buffer->data.count;
        TRY(read_outside_data(parser, table, BUFFER_OFFSET, &buffer->size));
    }
    return snug_fb_status(parser->file, parser->err);
}

static void read_quantization(struct flatbuffer *file, struct table table,
                              struct lite_tensor *tensor)
{
    struct vector zero_points = snug_fb_span(file, table, QUANTIZATION_ZERO_POINT, 8);
    tensor->quantization = table;
    snug_fb_span(file, table, QUANTIZATION_MIN, 4);
    snug_fb_span(file, table, QUANTIZATION_MAX, 4);
    tensor->scale_count = snug_fb_vector(file, table, QUANTIZATION_SCALE, 4).count;
    tensor->has_zero_point = zero_points.count && load_little(file->bytes.at + zero_points.at, 8);
    tensor->is_quantised = tensor->scale_count && zero_points.count;
    /* Some converters give a bias its filter's axis. */
    if (tensor->rank > 1)
        tensor->scaled_axis = (uint32_t)snug_fb_scalar(file, table, QUANTIZATION_AXIS, 4);
}

static snug_status read_tensor(const struct lite_parser *parser, struct table table)
{
    struct lite *lite = parser->lite;
    struct flatbuffer *file = parser->file;
    struct vector shape = snug_fb_vector(file, table, TENSOR_SHAPE, 4);
    uint64_t index = snug_fb_scalar(file, table, TENSOR_BUFFER, 4);
    struct lite_tensor tensor = {.rank = shape.count,
                                 .type = (uint32_t)snug_fb_scalar(file, table, TENSOR_TYPE, 1),
                                 .is_variable = snug_fb_scalar(file, table, TENSOR_IS_VARIABLE, 1)};
    read_quantization(file, snug_fb_table(file, table, TENSOR_QUANTIZATION), &tensor);
    TRY(read_string(parser, table, TENSOR_NAME, &tensor.name));
    if (index >= lite->buffers.count)
        return CORRUPT(parser, "its buffer, %" PRIu64 ", does not exist", index);
    if (shape.count > MAX_RANK)
        return CORRUPT(parser, "it has more than %d dimensions", MAX_RANK);
    if (!snug_tflite_type(tensor.type))
        return CORRUPT(parser, "its type, %" PRIu32 ", is unknown", tensor.type);
    struct stored_buffer *buffer = &parser->buffers[index];
    tensor.data = buffer->data;
    tensor.has_data = buffer->size || snug_fb_scalar(file, table, TENSOR_EXTERNAL_BUFFER, 4);
    tensor.is_outside = tensor.has_data && !tensor.data.count;
    lite->constant_bytes += buffer->used ? 0 : buffer->size;
    buffer->used = true;
    NEED(tensor.shape = snug_alloc_small(lite->pool, shape.count * sizeof *tensor.shape));
    for (uint32_t i = 0; i < shape.count; i++)
        tensor.shape[i] = snug_fb_int_at(file, shape, i);
    struct vector signature = snug_fb_span(file, table, TENSOR_SHAPE_SIGNATURE, 4);
    for (uint32_t i = 0; i < MIN(signature.count, 32); i++)
        tensor.open_axes |= (uint32_t)(snug_fb_int_at(file, signature, i) < 0) << i;
    PUSH(lite->pool, lite->tensors, tensor);
    return snug_fb_status(file, parser->err);
}

static snug_status read_operands(const struct lite_parser *parser,
                                 const struct lite_subgraph *subgraph, struct table table,
                                 uint32_t field, struct ids *ids)
{
    struct vector vector = snug_fb_vector(parser->file, table, field, 4);
    uint32_t *tensors = snug_alloc_small(parser->lite->pool, vector.count * sizeof *tensors);
    NEED(tensors);
    for (uint32_t i = 0; i < vector.count; i++) {
        int32_t index = snug_fb_int_at(parser->file, vector, i);
        if (index != -1 && (uint32_t)index >= subgraph->end_tensor - subgraph->first_tensor)
            return CORRUPT(parser, "byte %zu names tensor %" PRId32 ", which does not exist",
                           vector.at + 4 * (size_t)i, index);
        tensors[i] = index == -1 ? SNUG_NONE : subgraph->first_tensor + (uint32_t)index;
    }
    *ids = (struct ids){tensors, vector.count};
    return SNUG_OK;
}

static void mark_written(struct lite *lite, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            lite->tensors.at[tensors.at[i]].is_written = true;
}

/* The options of all three calling operators start with their subgraphs. */
static snug_status read_callees(const struct lite_parser *parser, struct lite_op *op)
{
    uint32_t callees[2],
        count = op->code == OP_IF || op->code == OP_WHILE ? 2 : op->code == OP_CALL_ONCE;
    for (uint32_t i = 0; i < count; i++) {
        callees[i] = (uint32_t)snug_fb_scalar(parser->file, op->options, i, 4);
        if (callees[i] >= parser->subgraphs.count)
            return CORRUPT(parser, "it runs subgraph %" PRIu32 ", which does not exist",
                           callees[i]);
    }
    op->callees.count = count;
    if (count)
        NEED(op->callees.at = snug_copy(parser->lite->pool, callees, count * sizeof *callees));
    return SNUG_OK;
}

static snug_status read_op(const struct lite_parser *parser, const struct lite_subgraph *subgraph,
                           struct table table)
{
    struct flatbuffer *file = parser->file;
    uint64_t index = snug_fb_scalar(file, table, OPERATOR_OPCODE, 4), large_size;
    if (index >= parser->opcodes.count)
        return CORRUPT(parser, "its operator code, %" PRIu64 ", does not exist", index);
    struct table opcode = snug_fb_table_at(file, parser->opcodes, (uint32_t)index);
    uint64_t old_code = snug_fb_scalar(file, opcode, OPCODE_DEPRECATED, 1),
             code = snug_fb_scalar(file, opcode, OPCODE_BUILTIN, 4);
    struct lite_op op = {.code = (uint32_t)MAX(old_code, code),
                         .custom = "",
                         .options = snug_fb_table(file, table, OPERATOR_OPTIONS),
                         .custom_options = snug_fb_span(file, table, OPERATOR_CUSTOM_OPTIONS, 1),
                         .table_at = table.at,
                         .options_kind =
                             (uint32_t)snug_fb_scalar(file, table, OPERATOR_OPTIONS_KIND, 1)};
    if (op.code == OP_CUSTOM)
        TRY(read_string(parser, opcode, OPCODE_CUSTOM, &op.custom));
    TRY(read_operands(parser, subgraph, table, OPERATOR_INPUTS, &op.inputs));
    TRY(read_operands(parser, subgraph, table, OPERATOR_OUTPUTS, &op.outputs));
    TRY(read_callees(parser, &op));
    TRY(read_outside_data(parser, table, OPERATOR_LARGE_OFFSET, &large_size));
    mark_written(parser->lite, op.outputs);
    PUSH(parser->lite->pool, parser->lite->ops, op);
    return snug_fb_status(file, parser->err);
}

static snug_status within(const struct lite_parser *parser, const char *what, uint32_t index,
                          snug_status status)
{
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(parser->err, "%s %" PRIu32 ": ", what, index);
    return status;
}

static snug_status read_subgraph(const struct lite_parser *parser, struct table table)
{
    struct lite *lite = parser->lite;
    struct flatbuffer *file = parser->file;
    struct vector tensors = snug_fb_vector(file, table, SUBGRAPH_TENSORS, 4),
                  ops = snug_fb_vector(file, table, SUBGRAPH_OPERATORS, 4);
    struct lite_subgraph subgraph = {.first_tensor = (uint32_t)lite->tensors.count,
                                     .end_tensor = (uint32_t)lite->tensors.count + tensors.count,
                                     .first_op = (uint32_t)lite->ops.count,
                                     .end_op = (uint32_t)lite->ops.count + ops.count,
                                     .slots_at = ops.at};
    if (MAX(subgraph.end_tensor, subgraph.end_op) > MAX_COUNT)
        return CORRUPT(parser, "more than 2^26 tensors or operators");
    for (uint32_t i = 0; i < tensors.count; i++)
        TRY(within(parser, "tensor", i, read_tensor(parser, snug_fb_table_at(file, tensors, i))));
    for (uint32_t i = 0; i < ops.count; i++)
        TRY(within(parser, "operator", i,
                   read_op(parser, &subgraph, snug_fb_table_at(file, ops, i))));
    TRY(read_operands(parser, &subgraph, table, SUBGRAPH_INPUTS, &subgraph.inputs));
    TRY(read_operands(parser, &subgraph, table, SUBGRAPH_OUTPUTS, &subgraph.outputs));
    TRY(read_string(parser, table, SUBGRAPH_NAME, &subgraph.name));
    mark_written(lite, subgraph.inputs);
    PUSH(lite->pool, lite->subgraphs, subgraph);
    return snug_fb_status(file, parser->err);
}

snug_status snug_tflite_parse(struct lite *lite, snug_error *err)
{
    struct flatbuffer *file = &lite->file;
    struct lite_parser parser = {.lite = lite, .file = file, .err = err};
    lite->root = snug_fb_root(file);
    for (uint32_t field = MODEL_VERSION + 1; field < MODEL_KNOWN_FIELDS; field++)
        snug_fb_span(file, lite->root, field, field == MODEL_DESCRIPTION ? 1 : 4);
    parser.opcodes = snug_fb_vector(file, lite->root, MODEL_OPCODES, 4);
    parser.subgraphs = snug_fb_vector(file, lite->root, MODEL_SUBGRAPHS, 4);
    TRY(read_buffers(&parser));
    if (!parser.subgraphs.count)
        return CORRUPT(&parser, "the model has no subgraph");
    for (uint32_t i = 0; i < parser.subgraphs.count; i++)
        TRY(within(&parser, "subgraph", i,
                   read_subgraph(&parser, snug_fb_table_at(file, parser.subgraphs, i))));
    TRY(snug_tflite_read_metadata(lite, parser.buffers, err));
    return snug_fb_status(file, err);
}
