/* Finds each tensor's live range, and the layouts in which it may be stored. */
#include "base/arith.h"
#include "transform/shard/shard.h"
#include "transform/shard/tuning.h"

static struct tensor_sharding *sharding_for(struct survey *survey, uint32_t tensor)
{
    return &survey->shardings.at[survey->sharding_of[tensor]];
}

static bool same_shape(const struct tensor *a, const struct tensor *b)
{
    return a->shape && b->shape && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

static bool same_type(const struct tensor *a, const struct tensor *b)
{
    return a->type == b->type || (a->type && b->type && strcmp(a->type, b->type) == 0);
}

/* The most shards that its `room` bytes could be split into, were it bound to no other tensor. */
static uint64_t most_parts(const struct mesh *mesh, const struct tensor *tensor, uint64_t room)
{
    uint64_t most = 1;
    size_t options = tensor->rank + 1;
    if (room != tensor->bytes)
        return MAX(device_count(mesh), most);
    for (size_t i = 0; i < options * options * options; i++) {
        struct mesh_layout layout = {{(sbp)(i % options - 1), (sbp)(i / options % options - 1),
                                      (sbp)(i / options / options - 1)}};
        if (snug_splits_evenly(mesh, tensor, layout))
            most = MAX(most, parts_of(mesh, layout));
    }
    return most;
}

static void add_member(const struct survey *survey, uint32_t id, bool *has_memory,
                       struct tensor_sharding *sharding)
{
    const snug_graph *graph = survey->graph;
    const struct tensor *tensor = &graph->tensors.at[id],
                        *first = &graph->tensors.at[sharding->tensor];
    bool is_read = is_loaded(graph, id);
    uint64_t room = tensor->memory ? graph->memories.at[tensor->memory - 1].size : tensor->bytes;
    if (tensor->memory ? !has_memory[tensor->memory]
                       : is_read || (in_arena(graph, id) && !is_value(graph, id))) {
        sharding->bytes = saturating_add(sharding->bytes, room);
        sharding->least_bytes =
            saturating_add(sharding->least_bytes, room / most_parts(&survey->mesh, tensor, room));
        sharding->is_permanent = sharding->in_support = has_memory[tensor->memory] = true;
        sharding->lower = 0;
    }
    sharding->may_be_partial &=
        is_value(graph, id) && !tensor->memory && same_type(tensor, first) &&
        (tensor->producer != SNUG_NONE || tensor->region != SNUG_MAIN_REGION);
    /* A fixed memory can be sharded only if each of its tensors fills it, as donated ones do. */
    sharding->stays_whole |= tensor->is_scratch || tensor->storage == SNUG_STORAGE_EXTERNAL ||
                             (tensor->pinned != SNUG_UNSET && !tensor->memory) ||
                             (is_constant(graph, id) && !is_read && !tensor->passed_from) ||
                             tensor->bytes != room;
    if (tensor != first)
        sharding->stays_whole |= tensor->bytes != first->bytes || !same_shape(tensor, first) ||
                                 (!tensor->memory && !same_type(tensor, first));
}

static snug_status list_shardings(struct pool *pool, struct survey *survey)
{
    const snug_graph *graph = survey->graph;
    struct ids outputs = graph->regions.at[SNUG_MAIN_REGION].outputs;
    struct bindings bindings;
    bool *has_memory; /* For each fixed memory: whether some tensor sharding counts its bytes. */
    TRY(snug_find_bindings(pool, graph, &bindings));
    NEW(pool, has_memory, graph->memories.count + 1);
    NEW(pool, survey->sharding_of, graph->tensors.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        uint32_t leader = bindings.leaders[t];
        if (leader == t)
            PUSH(pool, survey->shardings,
                 (struct tensor_sharding){.tensor = t, .lower = INT64_MAX, .may_be_partial = true});
        survey->sharding_of[t] =
            leader == t ? (uint32_t)survey->shardings.count - 1 : survey->sharding_of[leader];
        sharding_for(survey, t)->stays_whole |= bindings.stays_whole[t];
        add_member(survey, t, has_memory, sharding_for(survey, t));
    }
    for (size_t i = 0; i < outputs.count; i++)
        if (outputs.at[i] != SNUG_NONE)
            sharding_for(survey, outputs.at[i])->may_be_partial = false;
    return SNUG_OK;
}

/* If several steps run a region, its tensors count as live from the first to the last. */
static void take_live_ranges(struct survey *survey, const snug_plan *plan)
{
    for (size_t b = 0; b < plan->buffers.count; b++) {
        const snug_buffer *buffer = &plan->buffers.at[b];
        struct tensor_sharding *sharding = sharding_for(survey, buffer->tensor);
        sharding->bytes = MAX(sharding->bytes, survey->graph->tensors.at[buffer->tensor].bytes);
        sharding->lower = MIN(sharding->lower, buffer->lower);
        sharding->upper = MAX(sharding->upper, buffer->upper);
        sharding->in_support |= buffer->in_support;
    }
    for (size_t s = 0; s < survey->shardings.count; s++) {
        struct tensor_sharding *sharding = &survey->shardings.at[s];
        if (sharding->is_permanent)
            sharding->upper = (int64_t)MAX(plan->steps.count, 1);
        sharding->lower = MIN(sharding->lower, sharding->upper);
    }
}

static snug_status take_order(struct pool *pool, struct survey *survey, const snug_plan *plan)
{
    const snug_graph *graph = survey->graph;
    double *runs; /* For each step: how often it runs. */
    NEW(pool, runs, plan->steps.count);
    NEW(pool, survey->orders, graph->regions.count);
    NEW(pool, survey->ops, graph->ops.count);
    for (uint32_t s = 0; s < plan->steps.count; s++) {
        const snug_step *step = &plan->steps.at[s];
        const struct op *op = &graph->ops.at[step->op];
        struct sharded_op *sharded_op = &survey->ops[step->op];
        runs[s] = MAX(runs[s], 1);
        for (uint32_t inner = s + 1; inner < step->end; inner = plan->steps.at[inner].end)
            runs[inner] = MIN(runs[s] * snug_rule_for(survey->target, op)->trips, MAX_RUNS);
        if (sharded_op->runs == 0) {
            PUSH(pool, survey->orders[op->region], step->op);
            sharded_op->step = s;
        }
        sharded_op->runs += runs[s];
    }
    for (size_t r = 0; r < graph->regions.count; r++) {
        struct ids given = graph->regions.at[r].order;
        /* A region that no step runs keeps its given order. */
        for (size_t i = survey->orders[r].count; i < given.count; i++)
            PUSH(pool, survey->orders[r], given.at[i]);
    }
    return SNUG_OK;
}

static size_t list_axis_options(const struct survey *survey, const struct tensor_sharding *sharding,
                                size_t axis, sbp *options)
{
    const struct tensor *tensor = &survey->graph->tensors.at[sharding->tensor];
    size_t count = 0;
    options[count++] = SBP_BROADCAST;
    if (sharding->stays_whole || survey->mesh.sizes[axis] == 1)
        return count;
    for (size_t k = 0; k < tensor->rank && count <= MAX_SPLITS; k++)
        if (tensor->shape[k] % survey->mesh.sizes[axis] == 0)
            options[count++] = (sbp)k;
    if (sharding->may_be_partial)
        options[count++] = SBP_PARTIAL;
    return count;
}

static snug_status list_layouts(struct pool *pool, const struct survey *survey,
                                struct tensor_sharding *sharding)
{
    sbp options[MAX_MESH_AXES][MAX_SPLITS + 2];
    size_t counts[MAX_MESH_AXES], total = 1;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        total *= counts[axis] = list_axis_options(survey, sharding, axis, options[axis]);
    for (size_t i = 0; i < total; i++) {
        struct mesh_layout layout;
        for (size_t axis = MAX_MESH_AXES, rest = i; axis-- > 0; rest /= counts[axis])
            layout.on[axis] = options[axis][rest % counts[axis]];
        if (snug_splits_evenly(&survey->mesh, &survey->graph->tensors.at[sharding->tensor], layout))
            PUSH(pool, sharding->layouts, layout);
    }
    return SNUG_OK;
}

snug_status snug_survey_tensors(struct pool *pool, const snug_plan *plan, struct survey *survey)
{
    TRY(list_shardings(pool, survey));
    take_live_ranges(survey, plan);
    for (size_t s = 0; s < survey->shardings.count; s++)
        TRY(list_layouts(pool, survey, &survey->shardings.at[s]));
    return take_order(pool, survey, plan);
}
