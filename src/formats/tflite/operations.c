/* Translates each operator and its options into a format-neutral operation, for compiling. */
#include <stdlib.h>

#include "formats/tflite/tflite.h"

#define WINDOW "valid:b stride_w:i stride_h:i "
#define POOL WINDOW "size_w:i size_h:i activation:b"

enum {
    MAX_SETTINGS = 8
};

/* Options are in the schema's order, with a letter for each type: 'b' for a byte, 'i' for an int,
 * 'f' for a float, and 'B' or 'I' if the default is 1. An operator that is not listed keeps its
 * name, in lower case, and has no options. */
static const struct translation {
    const char *type, *opcode, *options;
} TRANSLATIONS[] = {
    {"ADD", "add", "activation:b powers_of_two:B"},
    {"AVERAGE_POOL_2D", "average_pool", POOL},
    {"BATCH_MATMUL", "matmul", "turns_left:b turns_right:b"},
    {"BATCH_TO_SPACE_ND", "batch_to_space", ""},
    {"CONCATENATION", "concatenate", "axis:i activation:b"},
    {"CONV_2D", "convolution", WINDOW "activation:b dilation_w:I dilation_h:I bias_type:b"},
    {"CUMSUM", "cumulative_sum", "exclusive:b reverse:b"},
    {"DEPTHWISE_CONV_2D", "depthwise",
     WINDOW "multiplier:i activation:b dilation_w:I dilation_h:I"},
    {"DEPTH_TO_SPACE", "depth_to_space", "block:i"},
    {"DIV", "divide", "activation:b"},
    {"EXPAND_DIMS", "reshape", ""},
    {"FULLY_CONNECTED", "dense", "activation:b shuffled:b unused:b unused:b bias_type:b"},
    {"GATHER", "gather", "axis:i batch_axes:i"},
    {"GELU", "gelu", "approximate:b"},
    {"L2_NORMALIZATION", "l2_normalise", "activation:b"},
    {"L2_POOL_2D", "l2_pool", POOL},
    {"LEAKY_RELU", "leaky_relu", "alpha:f"},
    {"MAX_POOL_2D", "max_pool", POOL},
    {"MIRROR_PAD", "mirror_pad", "repeats_edge:b"},
    {"MUL", "multiply", "activation:b"},
    {"PACK", "stack", "count:i axis:i"},
    {"PADV2", "pad", ""},
    {"RESIZE_BILINEAR", "resize_bilinear", "unused:i unused:i align_corners:b half_pixel:b"},
    {"RESIZE_NEAREST_NEIGHBOR", "resize_nearest", "align_corners:b half_pixel:b"},
    {"REVERSE_V2", "reverse", ""},
    {"SELECT_V2", "select", ""},
    {"SOFTMAX", "softmax", "beta:f"},
    {"SPACE_TO_BATCH_ND", "space_to_batch", ""},
    {"SPACE_TO_DEPTH", "space_to_depth", "block:i"},
    {"SPLIT_V", "split_unevenly", ""},
    {"SQUEEZE", "reshape", ""},
    {"STRIDED_SLICE", "strided_slice",
     "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_mask:i relative:b"},
    {"SUB", "subtract", "activation:b powers_of_two:B"},
    {"SVDF", "svdf", "rank:i activation:b"},
    {"TRANSPOSE_CONV", "transposed_convolution", WINDOW "activation:b"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "lstm",
     "activation:b cell_clip:f projection_clip:f time_major:b unused:b diagonal:b"},
    {"UNPACK", "unstack", "count:i axis:i"}};

static double read_option(struct flatbuffer *file, struct table options, uint32_t field, char type)
{
    size_t width = type == 'b' || type == 'B' ? 1 : 4;
    uint32_t bits = (uint32_t)snug_fb_scalar(file, options, field, width);
    float real;
    memcpy(&real, &bits, sizeof real);
    if ((type == 'B' || type == 'I') && !snug_fb_field(file, options, field, width))
        return 1;
    return type == 'f' ? (double)real : (double)(int32_t)bits;
}

static snug_status read_options(struct pool *pool, struct flatbuffer *file,
                                const struct lite_op *op, const char *list,
                                struct operation *operation)
{
    struct operation_setting *settings;
    NEW(pool, settings, MAX_SETTINGS);
    operation->settings = settings;
    for (uint32_t field = 0; *list; field++, operation->setting_count++) {
        const char *colon = strchr(list, ':');
        NEED(settings[field].name = snug_copy_text(pool, list, (size_t)(colon - list)));
        settings[field].value = read_option(file, op->options, field, colon[1]);
        list = colon + 2 + (colon[2] == ' ');
    }
    return SNUG_OK;
}

static snug_status translate(struct pool *pool, struct flatbuffer *file, const struct lite_op *op,
                             struct operation *operation)
{
    const char *type = snug_tflite_op_name(op->code);
    char *opcode;
    if (op->code == OP_CUSTOM) {
        /* These work on the runtime's own tensors, so no user could supply them. */
        bool is_internal = is_custom(op, "TFLM_DECODE") || is_custom(op, "ethos-u");
        *operation = (struct operation){.opcode = is_internal ? NULL : "custom",
                                        .options = file->bytes.at + op->custom_options.at,
                                        .option_bytes = op->custom_options.count};
        return SNUG_OK;
    }
    if (!type)
        return SNUG_OK;
    FOR_EACH_OF (const struct translation, row, TRANSLATIONS, COUNT_OF(TRANSLATIONS)) {
        if (strcmp(row->type, type) == 0) {
            operation->opcode = row->opcode;
            return read_options(pool, file, op, row->options, operation);
        }
    }
    NEED(operation->opcode = opcode = snug_copy_text(pool, type, strlen(type)));
    for (; *opcode; opcode++)
        *opcode = (char)(*opcode >= 'A' && *opcode <= 'Z' ? *opcode - 'A' + 'a' : *opcode);
    return SNUG_OK;
}

snug_status snug_tflite_list_operations(struct pool *pool, const snug_model *model,
                                        struct operation *operations, snug_error *err)
{
    const struct lite *lite = model->details;
    struct flatbuffer file = lite->file;
    uint32_t *variable_of, variable_count;
    for (size_t t = 0; t < lite->tensors.count; t++)
        if (lite->tensors.at[t].is_compressed)
            return BAD_INPUT(err, "tensor '%s' is compressed: compile the model as it was before",
                             model->graph->tensors.at[t].name);
    TRY(snug_tflite_number_variables(pool, lite, &variable_of, &variable_count));
    for (size_t id = 0; id < lite->ops.count; id++) {
        const struct lite_op *op = &lite->ops.at[id];
        TRY(translate(pool, &file, op, &operations[id]));
        if ((op->code == OP_READ_VARIABLE || op->code == OP_ASSIGN_VARIABLE) && op->inputs.count &&
            op->inputs.at[0] != SNUG_NONE) {
            struct operation_setting variable = {"variable", variable_of[op->inputs.at[0]]};
            NEED(operations[id].settings = snug_copy(pool, &variable, sizeof variable));
            operations[id].setting_count = 1;
        }
    }
    return snug_fb_status(&file, err);
}
