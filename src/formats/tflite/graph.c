/* From the parsed file to a graph: where each tensor lives, and what each kernel allows. */
#include "formats/tflite/tflite.h"
#include "ops/cost.h"

struct lite_builder {
    struct pool *scratch;
    const struct lite *lite;
    snug_graph *graph;
    bool *read_by_npu, *is_state; /* For each tensor. */
    struct lite_sharer sharer;
    id_vec after;
    snug_error *err;
};

static snug_storage storage_of(const struct lite_builder *builder, uint32_t id)
{
    const struct lite_tensor *tensor = &builder->lite->tensors.at[id];
    bool written = tensor->is_written;
    if (tensor->is_variable)
        return own_offset_of(builder->lite, id) == SNUG_UNSET ? SNUG_STORAGE_EXTERNAL
                                                              : SNUG_STORAGE_STATE;
    if (tensor->is_handle)
        return SNUG_STORAGE_EXTERNAL;
    if (tensor->has_data) /* The runtime runs even an operator that writes to constants. */
        return written ? SNUG_STORAGE_EXTERNAL : SNUG_STORAGE_CONSTANT;
    if (!written && !tensor->bytes)
        return SNUG_STORAGE_CONSTANT;
    /* Vela's working memory spans the arena, and overlaps the other tensors by design. */
    return !written && builder->read_by_npu[id] ? SNUG_STORAGE_EXTERNAL : SNUG_STORAGE_VALUE;
}

static snug_status add_tensor(struct lite_builder *builder, uint32_t id)
{
    const struct lite_tensor *tensor = &builder->lite->tensors.at[id];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name =
             *tensor->name ? tensor->name : snug_format(builder->scratch, "tensor_%" PRIu32, id));
    while (snug_names_find(&builder->graph->names, spec.name) != SNUG_NONE)
        NEED(spec.name = snug_format(builder->scratch, "%s#%" PRIu32, spec.name, id));
    spec.bytes = tensor->bytes;
    spec.storage = storage_of(builder, id);
    spec.non_reusable = builder->is_state[id] && spec.storage == SNUG_STORAGE_VALUE;
    spec.alignment = ARENA_ALIGNMENT;
    spec.type = snug_tflite_type(tensor->type)->name;
    spec.shape = tensor->shape;
    spec.rank = tensor->rank;
    TRY(snug_tflite_describe_tensor(builder->scratch, builder->lite, tensor, &spec));
    return snug_graph_add_tensor(builder->graph, &spec, NULL, builder->err);
}

/* A barrier runs after everything since the previous barrier, and other operators after that
 * one. */
static snug_status list_after(struct lite_builder *builder, const struct lite_subgraph *subgraph,
                              uint32_t id, uint32_t *barrier)
{
    bool is_barrier = subgraph->keeps_order || builder->lite->ops.at[id].is_barrier;
    builder->after.count = 0;
    if (is_barrier) {
        for (uint32_t op = *barrier == SNUG_NONE ? subgraph->first_op : *barrier; op < id; op++)
            PUSH(builder->scratch, builder->after, op);
        *barrier = id;
    } else if (*barrier != SNUG_NONE) {
        PUSH(builder->scratch, builder->after, *barrier);
    }
    return SNUG_OK;
}

static snug_status add_op(struct lite_builder *builder, uint32_t region, uint32_t id)
{
    const struct lite_op *op = &builder->lite->ops.at[id];
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    TRY(snug_tflite_list_sharing(&builder->sharer, builder->graph, op));
    spec.type = *op->custom ? op->custom : snug_tflite_op_name(op->code);
    if (!spec.type)
        NEED(spec.type = snug_format(builder->scratch, "BUILTIN_%" PRIu32, op->code));
    NEED(spec.name = snug_format(builder->scratch, "%s#%" PRIu32, spec.type, id));
    snug_tflite_set_cost(builder->lite, op, &spec);
    struct description description;
    bool is_described = snug_tflite_describe(builder->lite, op, &description);
    snug_tflite_set_kind(builder->lite, op, &spec, &description.attributes.function);
    spec.attributes = is_described ? &description.attributes : NULL;
    spec.region = region;
    spec.inputs = op->inputs.at;
    spec.input_count = op->inputs.count;
    spec.outputs = op->outputs.at;
    spec.output_count = op->outputs.count;
    spec.after = builder->after.at;
    spec.after_count = builder->after.count;
    spec.sharing = builder->sharer.sharing.at;
    spec.sharing_count = builder->sharer.sharing.count;
    spec.has_effects = op->has_effects;
    spec.control = op->code == OP_IF          ? SNUG_CONTROL_BRANCH
                   : op->code == OP_WHILE     ? SNUG_CONTROL_LOOP
                   : op->code == OP_CALL_ONCE ? SNUG_CONTROL_CALL
                                              : SNUG_CONTROL_NONE;
    spec.regions = op->callees.at;
    spec.region_count = op->callees.count;
    TRY(snug_graph_add_op(builder->graph, &spec, NULL, builder->err));
    struct op *added = &builder->graph->ops.at[id];
    snug_count_flops(builder->graph, added);
    added->overlaps_freely = is_custom(op, "ethos-u");
    return SNUG_OK;
}

static snug_status add_subgraph(struct lite_builder *builder, uint32_t id)
{
    const struct lite_subgraph *subgraph = &builder->lite->subgraphs.at[id];
    uint32_t barrier = SNUG_NONE;
    if (id != SNUG_MAIN_REGION)
        TRY(snug_graph_add_region(builder->graph, *subgraph->name ? subgraph->name : NULL, NULL,
                                  builder->err));
    for (uint32_t op = subgraph->first_op; op < subgraph->end_op; op++) {
        TRY(list_after(builder, subgraph, op, &barrier));
        TRY(add_op(builder, id, op));
    }
    return snug_graph_set_ends(builder->graph, id, subgraph->inputs.at, subgraph->inputs.count,
                               subgraph->outputs.at, subgraph->outputs.count, builder->err);
}

/* A graph may list an operator before its producer, but the runtime runs them in the file's
 * order. */
static snug_status require_file_order(const snug_graph *graph, snug_error *err)
{
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        for (size_t i = 0; i < op->predecessors.count; i++)
            if (op->predecessors.at[i] > id)
                return BAD_INPUT(err, "operator '%s' reads what the later operator '%s' writes",
                                 op->name, graph->ops.at[op->predecessors.at[i]].name);
    }
    return SNUG_OK;
}

snug_status snug_tflite_build_graph(struct pool *scratch, const struct lite *lite,
                                    const struct family *family, snug_graph *graph, snug_error *err)
{
    struct flatbuffer file = lite->file;
    struct lite_builder builder = {
        .scratch = scratch,
        .lite = lite,
        .graph = graph,
        .sharer = {.pool = scratch, .lite = lite, .file = &file, .family = family},
        .err = err};
    NEW(scratch, builder.read_by_npu, lite->tensors.count);
    NEW(scratch, builder.is_state, lite->tensors.count);
    for (size_t id = 0; id < lite->ops.count; id++) {
        const struct lite_op *op = &lite->ops.at[id];
        for (size_t i = 0; is_custom(op, "ethos-u") && i < op->inputs.count; i++)
            if (op->inputs.at[i] != SNUG_NONE)
                builder.read_by_npu[op->inputs.at[i]] = true;
        /* It reads its output of the previous run, even if the file does not mark that a
         * variable. */
        if (is_custom(op, "CIRCULAR_BUFFER") && op->outputs.count && op->outputs.at[0] != SNUG_NONE)
            builder.is_state[op->outputs.at[0]] = true;
    }
    for (uint32_t t = 0; t < lite->tensors.count; t++)
        TRY(add_tensor(&builder, t));
    for (uint32_t i = 0; i < lite->subgraphs.count; i++)
        TRY(add_subgraph(&builder, i));
    TRY(snug_fb_status(&file, err));
    TRY(snug_graph_finish(graph, err));
    return require_file_order(graph, err);
}
