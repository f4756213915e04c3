#include "formats/tflite/tiling/overhead.h"
#include "formats/tflite/tiling/tiling.h"

enum {
    FILE_BYTES_PER_NODE = 88 /* An operator, its output and that one's offset. */
};

static snug_status add_cost_model(const snug_model *model, const char *kernels,
                                  struct cost_model *cost_model, snug_error *err)
{
    const struct lite *lite = model->details;
    struct access_map *access_maps = cost_model->access_maps;
    const struct family *family;
    TRY(snug_tflite_find_family(kernels, &family, err));
    cost_model->tensors = snug_tflite_tensor_overhead;
    cost_model->file_bytes_per_node = FILE_BYTES_PER_NODE;
    cost_model->most_joined = MOST_JOINED;
    cost_model->is_notional = false;
    cost_model->added[NODE_SLICE] = snug_tflite_op_overhead(OP_SLICE, TYPE_INT8, 0);
    cost_model->added[NODE_PAD] = snug_tflite_op_overhead(OP_PAD, TYPE_INT8, 0);
    cost_model->added[NODE_JOIN] = snug_tflite_op_overhead(OP_CONCATENATION, TYPE_INT8, 0);
    for (uint32_t id = 0; id < lite->ops.count; id++) {
        const struct lite_op *op = &lite->ops.at[id];
        cost_model->overheads[id] =
            snug_tflite_op_overhead(op->code, snug_tflite_operand(lite, op->inputs, 0)->type,
                                    snug_tflite_operand(lite, op->inputs, 1)->scale_count);
        cost_model->overheads[id].fixed += snug_tflite_overhead_by_operands(lite, op);
        snug_tflite_limit_tiling(lite, model->graph, id, family, &access_maps[id]);
        if (lite->numbers_its_operators)
            access_maps[id].why_whole = "the model's metadata counts on its operators' numbers";
        if (lite->runtime.frozen)
            access_maps[id].why_whole = "the model's plan must stay as it is";
    }
    return snug_tflite_find_folds(model, cost_model);
}

static struct bytes bytes_of(const snug_model *model)
{
    return ((const struct lite *)model->details)->file.bytes;
}

const struct tiler snug_tflite_tiler = {add_cost_model, snug_tflite_write_program, bytes_of};
