/* Gives each body a region, each action an operator and each value a tensor. */
#include "formats/onnx/axes/axes.h"
#include "ops/cost.h"

enum {
    ALIGNMENT = 64
};

struct pending {
    const struct body *body; /* NULL for a loop's condition, which has nothing to do. */
    const struct onnx_action *caller;
};

struct onnx_builder {
    struct pool *pool;
    snug_model *model;
    snug_graph *graph;
    VEC(struct pending) regions;
    id_vec inputs, outputs, after, callees;
    VEC(snug_sharing) sharing;
    const char *first_bound, *first_declared;
    const struct onnx_action *first_pruned;
    uint32_t stamp; /* Marks the constants that have been counted. */
    bool has_strings;
    snug_error *err;
};

/* Names are made unique, because a body may be called twice, and a captured value has one tensor
 * outside the body and one inside. */
static snug_status add_tensor(struct onnx_builder *builder, const struct onnx_value *value,
                              uint32_t *id)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name = snug_copy_name(builder->pool, value->name, strlen(value->name)));
    while (!*spec.name || snug_names_find(&builder->graph->names, spec.name) != SNUG_NONE)
        NEED(spec.name =
                 snug_format(builder->pool, "%s#%zu", spec.name, builder->graph->tensors.count));
    spec.bytes = value->bytes;
    spec.alignment = ALIGNMENT;
    spec.storage = value->is_constant ? SNUG_STORAGE_CONSTANT : SNUG_STORAGE_VALUE;
    spec.is_frozen =
        value->is_constant &&
        !(value->is_from_initializer && strstr(snug_onnx_types[value->fact.type].name, "float"));
    spec.type = snug_onnx_types[value->fact.type].name;
    spec.shape = value->fact.form == TENSOR ? value->fact.dims : NULL;
    spec.rank = value->fact.rank;
    if (value->stored && value->stored->raw.at) {
        const struct onnx *onnx = builder->model->details;
        spec.data =
            (snug_data){builder->model->load_options->skip_weights ? NULL : value->stored->raw.at,
                        (uint64_t)(value->stored->raw.end - value->stored->raw.at),
                        (uint64_t)(value->stored->raw.at - onnx->file.wire.all.at)};
    }
    if (value->starts_bound && !value->is_constant && !builder->first_bound)
        builder->first_bound = value->name;
    if (value->is_declared && !builder->first_declared)
        builder->first_declared = value->name;
    builder->has_strings |= value->fact.type == ONNX_STRING || value->fact.form == MAP;
    return snug_graph_add_tensor(builder->graph, &spec, id, builder->err);
}

static snug_status list_tensors(struct onnx_builder *builder, value_vec values, id_vec *ids)
{
    for (size_t i = 0; i < values.count; i++) {
        struct onnx_value *value = values.at[i];
        if (value && value->tensor == SNUG_NONE)
            TRY(add_tensor(builder, value, &value->tensor));
        PUSH(builder->pool, *ids, value ? value->tensor : SNUG_NONE);
    }
    return SNUG_OK;
}

/* Counts the folded constants among the values. They take memory although they are not in the file.
 */
static void count_computed(struct onnx_builder *builder, value_vec values)
{
    for (size_t i = 0; i < values.count; i++) {
        struct onnx_value *value = values.at[i];
        if (!value || !value->is_constant || value->is_stored || value->stamp == builder->stamp)
            continue;
        value->stamp = builder->stamp;
        builder->model->constant_bytes =
            saturating_add(builder->model->constant_bytes, value->bytes);
    }
}

static snug_status copy_optional_name(struct onnx_builder *builder, const char *given,
                                      const char **name)
{
    *name = NULL;
    if (*given)
        NEED(*name = snug_copy_name(builder->pool, given, strlen(given)));
    return SNUG_OK;
}

static snug_status list_regions(struct onnx_builder *builder, const struct onnx_action *action)
{
    TRY(list_tensors(builder, action->captures, &builder->inputs));
    /* A loop's outputs must match its inputs, so it also returns what it captured. */
    for (size_t i = 0; action->control == SNUG_CONTROL_LOOP && i < action->captures.count; i++) {
        uint32_t id;
        TRY(add_tensor(builder, action->captures.at[i], &id));
        PUSH(builder->pool, builder->outputs, id);
    }
    for (size_t i = 0; i < action->body_count; i++) {
        const struct body *body = action->bodies[i];
        const char *name;
        uint32_t region;
        TRY(copy_optional_name(builder, body ? body->name : "condition", &name));
        TRY(snug_graph_add_region(builder->graph, name, &region, builder->err));
        PUSH(builder->pool, builder->callees, region);
        PUSH(builder->pool, builder->regions, (struct pending){body, action});
    }
    return SNUG_OK;
}

static snug_status fill_lists(struct onnx_builder *builder, const struct body *body,
                              const struct onnx_action *action, uint32_t first_op)
{
    builder->inputs.count = builder->outputs.count = builder->after.count = builder->callees.count =
        builder->sharing.count = 0;
    TRY(list_tensors(builder, action->inputs, &builder->inputs));
    TRY(list_tensors(builder, action->outputs, &builder->outputs));
    if (action->dead_branch && !builder->first_pruned)
        builder->first_pruned = action;
    if (action->is_folded)
        return SNUG_OK;
    count_computed(builder, action->inputs);
    for (size_t i = 0; i < action->after.count; i++)
        PUSH(builder->pool, builder->after, first_op + action->after.at[i]);
    for (uint32_t i = 0; action->is_last && &body->actions.at[i] != action; i++)
        if (!body->actions.at[i].is_folded)
            PUSH(builder->pool, builder->after, first_op + i);
    for (size_t i = 0; i < action->sharing.count; i++) {
        snug_sharing sharing = action->sharing.at[i];
        sharing.output = builder->outputs.at[sharing.output];
        sharing.input = builder->inputs.at[sharing.input];
        PUSH(builder->pool, builder->sharing, sharing);
    }
    /* A batch normalisation's mean and variance are not learnt by gradient. */
    for (size_t i = 3; action->kind == KIND_BATCH_NORM && i < builder->inputs.count; i++)
        if (is_constant(builder->graph, builder->inputs.at[i]))
            builder->graph->tensors.at[builder->inputs.at[i]].is_frozen = true;
    return list_regions(builder, action);
}

static snug_status add_operator(struct onnx_builder *builder, uint32_t region,
                                const struct body *body, const struct onnx_action *action,
                                uint32_t first_op)
{
    struct onnx *onnx = builder->model->details;
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    TRY(fill_lists(builder, body, action, first_op));
    TRY(copy_optional_name(builder, action->name, &spec.name));
    spec.type = action->type;
    spec.kind = snug_kinds[action->kind].name;
    if ((action->op || strcmp(action->type, "copy") == 0) && !action->is_folded)
        TRY(snug_onnx_axes(builder->pool, body, action, &spec.axes));
    spec.attributes = action->is_folded ? NULL : action->attributes;
    spec.region = region;
    spec.flops = action->flops, spec.transcendentals = action->transcendentals;
    spec.is_random = action->is_random;
    spec.control = action->is_folded ? SNUG_CONTROL_NONE : action->control;
    spec.binding = spec.control ? SNUG_BINDING_ALIAS : SNUG_BINDING_COPY;
    spec.inputs = builder->inputs.at, spec.input_count = builder->inputs.count;
    spec.outputs = builder->outputs.at, spec.output_count = builder->outputs.count;
    spec.after = builder->after.at, spec.after_count = builder->after.count;
    spec.regions = builder->callees.at, spec.region_count = builder->callees.count;
    spec.sharing = builder->sharing.at, spec.sharing_count = builder->sharing.count;
    PUSH(&builder->model->pool, onnx->origins,
         action->node ? (struct origin_of_op){body->listing->number,
                                              (uint32_t)(action->node - body->listing->nodes.at)}
                      : (struct origin_of_op){SNUG_NONE, SNUG_NONE});
    TRY(snug_graph_add_op(builder->graph, &spec, NULL, builder->err));
    struct op *added = &builder->graph->ops.at[builder->graph->ops.count - 1];
    snug_count_flops(builder->graph, added);
    return SNUG_OK;
}

/* Its callers are built already, so the captured values can take new tensors. */
static snug_status add_region(struct onnx_builder *builder, uint32_t region)
{
    struct pending pending = builder->regions.at[region];
    value_vec captures = pending.caller ? pending.caller->captures : (value_vec){0};
    id_vec inputs = {0}, outputs = {0};
    uint32_t first_op = (uint32_t)builder->graph->ops.count;
    if (!pending.body && pending.caller) {
        for (size_t i = 0; i < pending.caller->inputs.count + captures.count; i++)
            PUSH(builder->pool, inputs, SNUG_NONE);
        return snug_graph_set_ends(builder->graph, region, inputs.at, inputs.count, NULL, 0,
                                   builder->err);
    }
    NEED(pending.body);
    for (size_t i = 0; i < captures.count; i++)
        captures.at[i]->tensor = SNUG_NONE;
    TRY(list_tensors(builder, pending.body->inputs, &inputs));
    TRY(list_tensors(builder, captures, &inputs));
    for (size_t i = 0; i < pending.body->actions.count; i++)
        TRY(add_operator(builder, region, pending.body, &pending.body->actions.at[i], first_op));
    TRY(list_tensors(builder, pending.body->outputs, &outputs));
    if (pending.caller && pending.caller->control == SNUG_CONTROL_LOOP)
        TRY(list_tensors(builder, captures, &outputs));
    return snug_graph_set_ends(builder->graph, region, inputs.at, inputs.count, outputs.at,
                               outputs.count, builder->err);
}

static snug_status write_caveat(const struct onnx_builder *builder)
{
    snug_model *model = builder->model;
    const char *text =
        builder->has_strings ? " Strings and maps have no fixed size, and are not counted." : "";
    if (builder->first_declared)
        NEED(text = snug_format(builder->pool,
                                " Shapes that cannot be inferred are taken as the file declares "
                                "them, first that of '%.100s'.%s",
                                builder->first_declared, text));
    if (builder->first_pruned)
        NEED(text = snug_format(builder->pool,
                                " Branches that cannot run with these shapes are left out, first "
                                "the %s of '%.100s'.%s",
                                builder->first_pruned->dead_branch, builder->first_pruned->name,
                                text));
    if (builder->first_bound)
        NEED(text = snug_format(
                 builder->pool,
                 " Sizes that depend on data take their upper bound, first that of '%.100s'.%s",
                 builder->first_bound, text));
    if (*text)
        NEED(model->caveat = snug_copy_text(&model->pool, text + 1, strlen(text + 1)));
    return SNUG_OK;
}

snug_status snug_onnx_build_graph(struct onnx_reader *reader, const struct body *main,
                                  snug_model *model)
{
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, reader->err));
    struct onnx_builder builder = {.pool = reader->pool,
                                   .model = model,
                                   .graph = model->own_graph,
                                   .stamp = ++reader->stamp,
                                   .err = reader->err};
    PUSH(builder.pool, builder.regions, (struct pending){main, NULL});
    for (uint32_t region = 0; region < builder.regions.count; region++)
        TRY(add_region(&builder, region));
    count_computed(&builder, main->outputs);
    TRY(snug_graph_finish(builder.graph, reader->err));
    model->graph = model->own_graph;
    return write_caveat(&builder);
}
