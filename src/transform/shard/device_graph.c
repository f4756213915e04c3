/* Builds the graph that each device runs: the operators on shards, with conversions between
 * them. */
#include "base/arith.h"
#include "transform/shard/shard.h"

struct device_builder {
    struct pool pool;
    const struct survey *survey;
    const snug_graph *unsharded;
    const uint32_t *picked;
    snug_sharded *sharded;
    /* For each operator: 1 + its id in the device's graph, or 0 until it is added. */
    uint32_t *renumbered;
    id_vec operands, after;
    VEC(snug_sharing) sharing;
    snug_error *err;
};

static snug_status add_shard(struct device_builder *builder, const struct tensor *tensor,
                             struct mesh_layout layout, snug_tensor_spec spec, uint32_t *id)
{
    const struct mesh *mesh = &builder->survey->mesh;
    int64_t shape[MAX_RANK] = {0};
    for (size_t k = 0; k < tensor->rank; k++)
        shape[k] = tensor->shape[k];
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        if (layout.on[axis] >= 0)
            shape[layout.on[axis]] /= mesh->sizes[axis];
    spec.bytes = shard_bytes(mesh, tensor->bytes, layout);
    spec.alignment = tensor->alignment;
    spec.type = tensor->type;
    spec.shape = tensor->shape ? shape : NULL;
    spec.rank = tensor->rank;
    PUSH(&builder->sharded->pool, builder->sharded->layouts, layout);
    return snug_graph_add_tensor(builder->sharded->graph, &spec, id, builder->err);
}

static snug_status add_memories(struct device_builder *builder)
{
    const snug_graph *unsharded = builder->unsharded;
    uint64_t *parts;
    NEW(&builder->pool, parts, unsharded->memories.count + 1);
    for (uint32_t t = 0; t < unsharded->tensors.count; t++)
        parts[unsharded->tensors.at[t].memory] =
            parts_of(&builder->survey->mesh, stored_layout(builder->survey, builder->picked, t));
    for (size_t m = 0; m < unsharded->memories.count; m++) {
        const struct fixed_memory *memory = &unsharded->memories.at[m];
        snug_memory_spec spec = {sizeof spec, memory->name, memory->size / MAX(parts[m + 1], 1),
                                 true};
        TRY(snug_graph_add_memory(builder->sharded->graph, &spec, NULL, builder->err));
    }
    return SNUG_OK;
}

static snug_status add_tensors(struct device_builder *builder)
{
    for (uint32_t t = 0; t < builder->unsharded->tensors.count; t++) {
        const struct tensor *tensor = &builder->unsharded->tensors.at[t];
        snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
        spec.name = tensor->name;
        spec.storage = is_loaded(builder->unsharded, t) ? SNUG_STORAGE_WEIGHT : tensor->storage;
        spec.pinned = tensor->pinned, spec.memory = tensor->memory;
        spec.non_reusable = tensor->non_reusable;
        TRY(add_shard(builder, tensor, stored_layout(builder->survey, builder->picked, t), spec,
                      NULL));
    }
    builder->sharded->first_buffer = builder->unsharded->tensors.count;
    return SNUG_OK;
}

static snug_status add_buffer(struct device_builder *builder, uint32_t like,
                              struct mesh_layout layout, uint32_t *id)
{
    const struct tensor *tensor = &builder->unsharded->tensors.at[like];
    const snug_graph *graph = builder->sharded->graph;
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name = snug_format(&builder->pool, "%s:%s", tensor->name,
                                 snug_layout_name(&builder->survey->mesh, layout).text));
    while (snug_names_find(&graph->names, spec.name) != SNUG_NONE)
        NEED(spec.name = snug_format(&builder->pool, "%s#%zu", spec.name, graph->tensors.count));
    return add_shard(builder, tensor, layout, spec, id);
}

/* Adds the conversions from `from` to `to`, which are tensors of the device's graph. */
static snug_status convert(struct device_builder *builder, uint32_t op, uint32_t tensor,
                           uint32_t from, uint32_t to)
{
    snug_sharded *sharded = builder->sharded;
    struct route route;
    snug_find_route(&sharded->mesh, &builder->unsharded->tensors.at[tensor],
                    sharded->layouts.at[from], sharded->layouts.at[to], &route);
    for (size_t i = 0; i < route.count; i++) {
        const struct hop *hop = &route.hops[i];
        snug_op_spec spec = SNUG_OP_SPEC_INIT;
        uint32_t next = to, id;
        if (i + 1 < route.count)
            TRY(add_buffer(builder, tensor, hop->to, &next));
        snug_sharing in_place = {SNUG_SHARING_OVERWRITE, next, from, false, 0};
        spec.type = snug_conversion_words[hop->kind];
        NEED(spec.name = snug_format(&builder->pool, "%s %s", spec.type,
                                     sharded->graph->tensors.at[next].name));
        spec.region = builder->unsharded->ops.at[op].region;
        spec.inputs = &from, spec.input_count = 1;
        spec.outputs = &next, spec.output_count = 1;
        spec.sharing = &in_place;
        spec.sharing_count = hop->kind == SNUG_ALL_REDUCE || hop->kind == SNUG_KEEP_ON_FIRST;
        TRY(snug_graph_add_op(sharded->graph, &spec, &id, builder->err));
        PUSH(&sharded->pool, sharded->op_seconds, hop->seconds);
        PUSH(&sharded->pool, sharded->conversions,
             (snug_conversion){hop->kind, id, tensor, hop->axis, hop->sent, hop->seconds,
                               builder->survey->ops[op].runs});
        from = next;
    }
    return SNUG_OK;
}

static snug_status list_operands(struct device_builder *builder, uint32_t op)
{
    const struct survey *survey = builder->survey;
    const struct sharded_op *sharded_op = &survey->ops[op];
    const struct op *unsharded = &builder->unsharded->ops.at[op];
    /* A constant cannot be bound by alias: see list_ends. */
    bool carries_by_alias =
        unsharded->control == SNUG_CONTROL_LOOP && unsharded->binding == SNUG_BINDING_ALIAS;
    builder->operands.count = 0;
    RESERVE(&builder->pool, builder->operands, 1);
    for (size_t p = 0; p < unsharded->inputs.count + unsharded->outputs.count; p++) {
        uint32_t operand = operand_at(unsharded, p);
        if (carries_by_alias && is_constant(builder->unsharded, operand))
            operand = SNUG_NONE;
        if (operand != SNUG_NONE && p < sharded_op->use_count) {
            const struct operand_use *use = &sharded_op->uses[p];
            struct mesh_layout wanted =
                use->layouts.at[wanted_index(survey, builder->picked, op, use)];
            if (!same_layout(wanted, builder->sharded->layouts.at[operand]))
                TRY(add_buffer(builder, use->tensor, wanted, &operand));
        }
        PUSH(&builder->pool, builder->operands, operand);
    }
    return SNUG_OK;
}

static snug_status convert_operands(struct device_builder *builder, uint32_t op, bool outputs)
{
    const struct sharded_op *sharded_op = &builder->survey->ops[op];
    for (size_t p = 0; p < sharded_op->use_count; p++) {
        uint32_t stored = sharded_op->uses[p].tensor, operand = builder->operands.at[p];
        if (sharded_op->uses[p].is_output == outputs && operand != stored && operand != SNUG_NONE)
            TRY(convert(builder, op, stored, outputs ? operand : stored,
                        outputs ? stored : operand));
    }
    return SNUG_OK;
}

static snug_status list_relations(struct device_builder *builder, const struct op *op)
{
    const struct mesh_layout *layouts = builder->sharded->layouts.at;
    builder->after.count = builder->sharing.count = 0;
    for (size_t i = 0; i < op->after.count; i++)
        if (builder->renumbered[op->after.at[i]])
            PUSH(&builder->pool, builder->after, builder->renumbered[op->after.at[i]] - 1);
    for (size_t i = 0; i < op->sharing_count; i++) {
        snug_sharing sharing = op->sharing[i];
        size_t written = snug_operand_of(op, sharing.output, true);
        if (written == SIZE_MAX)
            continue;
        sharing.output = builder->operands.at[written];
        sharing.input = builder->operands.at[snug_operand_of(op, sharing.input, false)];
        if (snug_sharing_survives(builder->survey, &op->sharing[i], layouts[sharing.output],
                                  layouts[sharing.input]))
            PUSH(&builder->pool, builder->sharing, sharing);
    }
    /* A converted weight is updated in place in its buffer. */
    for (size_t i = 0; i < op->outputs.count; i++) {
        uint32_t weight = op->outputs.at[i], buffer = builder->operands.at[op->inputs.count + i];
        if (is_weight(builder->unsharded, weight) && buffer != weight)
            PUSH(&builder->pool, builder->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, buffer,
                                builder->operands.at[snug_operand_of(op, weight, false)], true, 0});
    }
    return SNUG_OK;
}

static snug_status add_operator(struct device_builder *builder, uint32_t id)
{
    const struct survey *survey = builder->survey;
    const struct op *op = &builder->unsharded->ops.at[id];
    const struct sharded_op *sharded_op = &survey->ops[id];
    struct op_candidate candidate =
        sharded_op->candidates.at[builder->picked[survey->shardings.count + id]];
    double parts = (double)candidate.parts;
    snug_graph *graph = builder->sharded->graph;
    TRY(list_operands(builder, id));
    TRY(convert_operands(builder, id, false));
    TRY(list_relations(builder, op));
    snug_op_spec spec = {.struct_size = sizeof spec,
                         .name = op->name,
                         .type = op->type,
                         .source = op->source,
                         .region = op->region,
                         .inputs = builder->operands.at,
                         .input_count = op->inputs.count,
                         .outputs = FROM(builder->operands.at, op->inputs.count),
                         .output_count = op->outputs.count,
                         .scratch = op->scratch.at,
                         .scratch_count = op->scratch.count,
                         .after = builder->after.at,
                         .after_count = builder->after.count,
                         .sharing = builder->sharing.at,
                         .sharing_count = builder->sharing.count,
                         .has_effects = op->has_effects,
                         .is_random = op->is_random,
                         .control = op->control,
                         .binding = op->binding,
                         .regions = op->regions.at,
                         .region_count = op->regions.count,
                         .flops = op->flops / parts,
                         .transcendentals = op->transcendentals / parts};
    TRY(snug_graph_add_op(graph, &spec, NULL, builder->err));
    graph->ops.at[graph->ops.count - 1].overlaps_freely = op->overlaps_freely;
    PUSH(&builder->sharded->pool, builder->sharded->op_seconds,
         candidate.seconds / MAX(sharded_op->runs, 1));
    builder->renumbered[id] = (uint32_t)graph->ops.count;
    return convert_operands(builder, id, true);
}

/* Constants are in the arena of a device's graph, where only values can be bound by alias. They are
 * left out, as a region can read them without a binding. */
static snug_status list_ends(struct device_builder *builder, struct ids ends, bool is_aliased)
{
    for (size_t i = 0; i < ends.count; i++)
        PUSH(&builder->pool, builder->operands,
             is_aliased && !is_value(builder->unsharded, ends.at[i]) ? SNUG_NONE : ends.at[i]);
    return SNUG_OK;
}

static snug_status add_region(struct device_builder *builder, uint32_t id, bool is_aliased)
{
    const struct region *region = &builder->unsharded->regions.at[id];
    id_vec order = builder->survey->orders[id];
    if (id != SNUG_MAIN_REGION)
        TRY(snug_graph_add_region(builder->sharded->graph, region->name, NULL, builder->err));
    for (size_t i = 0; i < order.count; i++)
        TRY(add_operator(builder, order.at[i]));
    builder->operands.count = 0;
    RESERVE(&builder->pool, builder->operands, 1);
    TRY(list_ends(builder, region->inputs, is_aliased));
    TRY(list_ends(builder, region->outputs, is_aliased));
    return snug_graph_set_ends(
        builder->sharded->graph, id, builder->operands.at, region->inputs.count,
        FROM(builder->operands.at, region->inputs.count), region->outputs.count, builder->err);
}

static snug_status build(struct device_builder *builder)
{
    const snug_graph *unsharded = builder->unsharded;
    snug_sharded *sharded = builder->sharded;
    bool *is_aliased;
    NEW(&builder->pool, builder->renumbered, unsharded->ops.count);
    NEW(&builder->pool, is_aliased, unsharded->regions.count);
    for (size_t o = 0; o < unsharded->ops.count; o++)
        for (size_t i = 0; i < unsharded->ops.at[o].regions.count; i++)
            is_aliased[unsharded->ops.at[o].regions.at[i]] |=
                unsharded->ops.at[o].binding == SNUG_BINDING_ALIAS;
    TRY(snug_graph_create(&sharded->pool.allocator, &sharded->graph, builder->err));
    TRY(add_memories(builder));
    TRY(add_tensors(builder));
    for (uint32_t r = 0; r < unsharded->regions.count; r++)
        TRY(add_region(builder, r, is_aliased[r]));
    return snug_graph_finish(sharded->graph, builder->err);
}

snug_status snug_build_device_graph(const struct survey *survey, const uint32_t *picked,
                                    snug_sharded *sharded, snug_error *err)
{
    struct device_builder builder = {.pool = snug_pool(&sharded->pool.allocator),
                                     .survey = survey,
                                     .unsharded = survey->graph,
                                     .picked = picked,
                                     .sharded = sharded,
                                     .err = err};
    snug_status status = build(&builder);
    snug_pool_free(&builder.pool);
    return status;
}
