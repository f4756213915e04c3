/* What tiles cost on TFLite Micro. */
#include "formats/tflite/arena/arena.h"
#include "formats/tflite/tiling/tiling.h"

enum {
    FILE_BYTES_PER_NODE = 88, /* An operator, its output and that one's offset. */
    GATHER_WORTH = 1000 /* A gather must save 1/n of the model's work to be worth its overhead. */
};

static struct overhead overhead_of_call(const struct call *call, const struct firmware *firmware,
                                        int64_t channels)
{
    struct footprint it = snug_tflite_footprint(call, firmware);
    uint64_t scales = it.per_channel * round_up((uint64_t)MIN(MAX(channels, 0), INT32_MAX), 4);
    uint64_t fixed = snug_tflite_sizes[firmware->abi].node + it.options +
                     round_up(it.init, ARENA_ALIGNMENT) +
                     round_up(it.prepare - MIN(scales, it.prepare), ARENA_ALIGNMENT);
    return (struct overhead){(uint32_t)MIN(fixed, INT32_MAX), it.per_channel};
}

static struct copy_cost with_overhead(struct copy_cost rates, struct call call,
                                      const struct firmware *firmware, uint32_t code)
{
    call.op = &(struct lite_op){.code = code};
    rates.overhead = overhead_of_call(&call, firmware, 0);
    return rates;
}

static void set_copy_costs(struct cost_model *cost_model, struct call call,
                           const struct firmware *firmware)
{
    const struct runtime_sizes *sizes = &snug_tflite_sizes[firmware->abi];
    cost_model->tensors = (struct tensor_overhead){.kept = sizes->tensor,
                                                   .setup_per_tensor = sizes->allocation_info,
                                                   .setup_per_buffer = PLANNER_ENTRY_BYTES};
    cost_model->copies[NODE_SLICE] =
        with_overhead(snug_tflite_slice_cost, call, firmware, OP_SLICE);
    cost_model->copies[NODE_PAD] = with_overhead(snug_tflite_pad_cost, call, firmware, OP_PAD);
    cost_model->copies[NODE_JOIN] =
        with_overhead(snug_tflite_join_cost, call, firmware, OP_CONCATENATION);
    cost_model->gather = with_overhead(snug_tflite_gather_cost, call, firmware, OP_GATHER);
    cost_model->gather.overhead.fixed += ARENA_ALIGNMENT; /* An image's shape takes two units. */
    cost_model->file_bytes_per_node = FILE_BYTES_PER_NODE;
    cost_model->max_joined = MAX_JOINED;
    cost_model->is_default = false;
}

static snug_status allow_gathers(const snug_model *model, struct cost_model *cost_model)
{
    const struct lite *lite = model->details;
    NEW(cost_model->pool, cost_model->can_gather, model->graph->tensors.count);
    for (size_t t = 0; t < lite->tensors.count; t++)
        cost_model->can_gather[t] =
            lite->tensors.at[t].type == TYPE_INT8 || lite->tensors.at[t].type == TYPE_FLOAT32;
    cost_model->min_gathered = (uint64_t)((double)snug_work_of_graph(model->graph, cost_model) /
                                          GATHER_WORTH / snug_tflite_slice_cost.per_element);
    return SNUG_OK;
}

/* With no processor named, overheads are the widest one's. Work is then that of the named kernels,
 * or of Cortex-M4's. */
static snug_status add_cost_model(const snug_model *model, const struct tiled_for *names,
                                  struct cost_model *cost_model, snug_error *err)
{
    const struct lite *lite = model->details;
    struct access_map *access_maps = cost_model->access_maps;
    struct flatbuffer file = lite->file;
    const char *cpu = names->cpu, *kernels = names->kernels;
    const struct family *family, *timed_family;
    struct firmware firmware;
    TRY(snug_tflite_find_family(kernels, &family, err));
    TRY(snug_tflite_find_family(names->timed_kernels ? names->timed_kernels : kernels,
                                &timed_family, err));
    TRY(snug_tflite_find_firmware(cpu ? cpu : snug_tflite_processors.widest, cpu ? kernels : NULL,
                                  &firmware, err));
    struct call call = {lite, &file, NULL, firmware.variant}, timed = call;
    timed.variant = timed_family->safe_for & CMSIS_NN_DSP ? CMSIS_NN_DSP : timed_family->safe_for;
    set_copy_costs(cost_model, call, &firmware);
    for (uint32_t id = 0; id < lite->ops.count; id++) {
        call.op = timed.op = &lite->ops.at[id];
        const struct lite_tensor *output = output_of(&call, 0);
        cost_model->overheads[id] =
            overhead_of_call(&call, &firmware, dimension_of(output, (int64_t)output->rank - 1));
        snug_tflite_limit_tiling(lite, model->graph, id, family, &access_maps[id]);
        cost_model->work_rates[id] =
            snug_tflite_work(&timed, &model->graph->ops.at[id], access_maps[id].work);
        if (lite->numbers_its_operators)
            access_maps[id].why_whole = "the model's metadata counts on its operators' numbers";
        if (lite->runtime.frozen)
            access_maps[id].why_whole = "the model's plan must stay as it is";
    }
    /* Firmware that names no processor may have registered only SLICE, PAD and CONCATENATION. */
    if (cpu)
        TRY(allow_gathers(model, cost_model));
    return snug_tflite_find_folds(model, cost_model);
}

static struct bytes bytes_of(const snug_model *model)
{
    return ((const struct lite *)model->details)->file.bytes;
}

const struct tiler snug_tflite_tiler = {add_cost_model, snug_tflite_write_program, bytes_of};
