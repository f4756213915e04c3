/* Lists and times each operator's candidates. A signature says how an operator can be split along
 * one mesh axis; a candidate takes one signature for each axis. */
#include "base/arith.h"
#include "transform/shard/shard.h"
#include "transform/shard/tuning.h"

static struct mesh_layout layout_in(const struct op *op, const struct signature *const *signatures,
                                    size_t use)
{
    struct mesh_layout layout;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        layout.on[axis] =
            (sbp)(use < op->inputs.count ? signatures[axis]->inputs[use]
                                         : signatures[axis]->outputs[use - op->inputs.count]);
    return layout;
}

size_t snug_operand_of(const struct op *op, uint32_t tensor, bool is_output)
{
    struct ids operands = is_output ? op->outputs : op->inputs;
    size_t i = 0;
    while (i < operands.count && operands.at[i] != tensor)
        i++;
    return i == operands.count ? SIZE_MAX : is_output ? op->inputs.count + i : i;
}

bool snug_sharing_survives(const struct survey *survey, const snug_sharing *sharing,
                           struct mesh_layout output, struct mesh_layout input)
{
    const struct tensor *tensors = survey->graph->tensors.at;
    uint64_t parts = parts_of(&survey->mesh, output);
    return parts == parts_of(&survey->mesh, input) &&
           (parts == 1 ||
            (!sharing->bytes && tensors[sharing->output].bytes == tensors[sharing->input].bytes));
}

static bool is_candidate(const struct survey *survey, const struct op *op,
                         const struct sharded_op *sharded_op,
                         const struct signature *const *signatures)
{
    const uint32_t *sizes = survey->mesh.sizes;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++) {
        uint64_t divisor = 1;
        for (size_t other = 0; other <= axis; other++)
            divisor *= signatures[other]->label == signatures[axis]->label ? sizes[other] : 1;
        if (signatures[axis]->extent % divisor)
            return false;
    }
    for (size_t p = 0; p < sharded_op->use_count; p++)
        if (sharded_op->uses[p].tensor != SNUG_NONE &&
            !snug_splits_evenly(&survey->mesh,
                                &survey->graph->tensors.at[sharded_op->uses[p].tensor],
                                layout_in(op, signatures, p)))
            return false;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->required &&
            !snug_sharing_survives(
                survey, sharing,
                layout_in(op, signatures, snug_operand_of(op, sharing->output, true)),
                layout_in(op, signatures, snug_operand_of(op, sharing->input, false))))
            return false;
    }
    return true;
}

static bool is_any_view(const void *context, const snug_sharing *view)
{
    (void)context, (void)view;
    return true;
}

/* Times the candidate as the target's clock would, with every operand in default memory. */
static snug_status add_candidate(struct pool *pool, const struct survey *survey,
                                 const struct op *op, struct sharded_op *sharded_op,
                                 const struct signature *const *signatures)
{
    struct op_cost cost = snug_op_cost(survey->target, survey->graph, op);
    uint64_t parts = 1;
    double traffic = 0;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        parts *= signatures[axis]->divides_flops ? survey->mesh.sizes[axis] : 1;
    for (size_t p = 0; p < sharded_op->use_count; p++) {
        struct operand_use *use = &sharded_op->uses[p];
        struct mesh_layout layout = layout_in(op, signatures, p);
        uint32_t wanted = 0;
        if (use->tensor == SNUG_NONE)
            continue;
        while (wanted < use->layouts.count && !same_layout(use->layouts.at[wanted], layout))
            wanted++;
        if (wanted == use->layouts.count)
            PUSH(pool, use->layouts, layout);
        PUSH(pool, use->layout_of, wanted);
        traffic += (double)shard_bytes(&survey->mesh, survey->graph->tensors.at[use->tensor].bytes,
                                       layout);
    }
    double seconds =
        snug_only_views(survey->graph, op, is_any_view, NULL)
            ? 0
            : MAX(cost.compute / (double)parts, cost.scale * traffic / survey->mesh.memory_rate);
    PUSH(pool, sharded_op->candidates,
         (struct op_candidate){MIN(seconds, MAX_RUN_SECONDS) * sharded_op->runs, parts});
    return SNUG_OK;
}

static bool is_updated(const snug_graph *graph, const struct op *op, uint32_t tensor)
{
    if (is_weight(graph, tensor) || is_constant(graph, tensor))
        return snug_operand_of(op, tensor, true) != SIZE_MAX;
    return !is_value(graph, tensor);
}

static snug_status list_uses(struct pool *pool, const snug_graph *graph, const struct op *op,
                             struct sharded_op *sharded_op)
{
    sharded_op->use_count = op->inputs.count + op->outputs.count;
    NEW(pool, sharded_op->uses, sharded_op->use_count);
    for (size_t p = 0; p < sharded_op->use_count; p++) {
        struct operand_use *use = &sharded_op->uses[p];
        use->is_output = p >= op->inputs.count;
        use->tensor = operand_at(op, p);
        use->is_in_place = use->tensor != SNUG_NONE && is_updated(graph, op, use->tensor);
    }
    /* A pinned operand with required sharing cannot be converted: the conversion's buffer would
     * alias the very bytes that the conversion fills. */
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->required && (graph->tensors.at[sharing->output].pinned != SNUG_UNSET ||
                                  graph->tensors.at[sharing->input].pinned != SNUG_UNSET))
            sharded_op->uses[snug_operand_of(op, sharing->output, true)].is_in_place =
                sharded_op->uses[snug_operand_of(op, sharing->input, false)].is_in_place = true;
    }
    return SNUG_OK;
}

static bool want_same_layouts(const struct operand_use *a, const struct operand_use *b)
{
    for (size_t c = 0; c < a->layout_of.count; c++)
        if (!same_layout(a->layouts.at[a->layout_of.at[c]], b->layouts.at[b->layout_of.at[c]]))
            return false;
    return true;
}

/* A weight that is read and written in the same layout can be converted, updated in the buffer, and
 * converted back. So it can stay replicated while its optimiser state is split, as in the first
 * stage of Rajbhandari et al., "ZeRO" (2020). */
static void allow_buffered_updates(const snug_graph *graph, const struct op *op,
                                   struct sharded_op *sharded_op)
{
    for (size_t p = op->inputs.count; p < sharded_op->use_count; p++) {
        uint32_t tensor = sharded_op->uses[p].tensor;
        size_t read = is_weight(graph, tensor) ? snug_operand_of(op, tensor, false) : SIZE_MAX;
        if (read != SIZE_MAX && snug_operand_of(op, tensor, true) == p &&
            want_same_layouts(&sharded_op->uses[read], &sharded_op->uses[p]))
            sharded_op->uses[read].is_in_place = sharded_op->uses[p].is_in_place = false;
    }
}

/* Layers repeat, so most operands have the same table of conversion times as an earlier one. */
struct known_tables {
    struct names numbers; /* By all that a table depends on, as text. */
    VEC(double *) tables;
    char_vec key;
};

static snug_status add_to_key(struct pool *pool, char_vec *key, const void *data, size_t size)
{
    FOR_EACH_OF (const unsigned char, byte, (const unsigned char *)data, size) {
        PUSH(pool, *key, (char)('a' + *byte / 16));
        PUSH(pool, *key, (char)('a' + *byte % 16));
    }
    PUSH(pool, *key, ',');
    return SNUG_OK;
}

static snug_status time_conversions(struct pool *pool, const struct survey *survey, double runs,
                                    struct known_tables *known, struct operand_use *use)
{
    layout_vec layouts = sharding_at(survey, use->tensor)->layouts;
    const struct tensor *tensor = &survey->graph->tensors.at[use->tensor];
    known->key.count = 0;
    PUSH(pool, known->key, use->is_output ? 'O' : 'I');
    TRY(add_to_key(pool, &known->key, &runs, sizeof runs));
    TRY(add_to_key(pool, &known->key, &tensor->bytes, sizeof tensor->bytes));
    TRY(add_to_key(pool, &known->key, tensor->shape, tensor->rank * sizeof *tensor->shape));
    TRY(add_to_key(pool, &known->key, layouts.at, layouts.count * sizeof *layouts.at));
    TRY(add_to_key(pool, &known->key, use->layouts.at, use->layouts.count * sizeof *layouts.at));
    PUSH(pool, known->key, 0);
    uint32_t earlier = snug_names_find(&known->numbers, known->key.at);
    if (earlier < known->tables.count) {
        use->seconds = known->tables.at[earlier];
        return SNUG_OK;
    }
    const char *key = snug_copy(pool, known->key.at, known->key.count);
    NEED(key);
    TRY(snug_names_add(pool, &known->numbers, key, (uint32_t)known->tables.count, &earlier));
    NEW(pool, use->seconds, layouts.count * use->layouts.count);
    PUSH(pool, known->tables, use->seconds);
    for (size_t i = 0; i < layouts.count * use->layouts.count; i++) {
        struct mesh_layout stored = layouts.at[i / use->layouts.count],
                           wanted = use->layouts.at[i % use->layouts.count];
        struct route route;
        snug_find_route(&survey->mesh, tensor, use->is_output ? wanted : stored,
                        use->is_output ? stored : wanted, &route);
        use->seconds[i] = runs * route.seconds;
    }
    return SNUG_OK;
}

static snug_status list_candidates(struct pool *pool, const struct survey *survey,
                                   const struct op *op, struct known_tables *known,
                                   struct sharded_op *sharded_op)
{
    struct signatures all;
    TRY(snug_signatures(pool, survey->graph, op, &all));
    TRY(list_uses(pool, survey->graph, op, sharded_op));
    size_t counts[MAX_MESH_AXES], total = 1;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        total *= counts[axis] = survey->mesh.sizes[axis] > 1 ? all.count : 1;
    for (size_t i = 0; i < total && sharded_op->candidates.count < MAX_CANDIDATES; i++) {
        const struct signature *signatures[MAX_MESH_AXES];
        for (size_t axis = MAX_MESH_AXES, rest = i; axis-- > 0; rest /= counts[axis])
            signatures[axis] = &all.at[rest % counts[axis]];
        if (!i || is_candidate(survey, op, sharded_op, signatures))
            TRY(add_candidate(pool, survey, op, sharded_op, signatures));
    }
    allow_buffered_updates(survey->graph, op, sharded_op);
    for (size_t p = 0; p < sharded_op->use_count; p++)
        if (sharded_op->uses[p].tensor != SNUG_NONE)
            TRY(time_conversions(pool, survey, sharded_op->runs, known, &sharded_op->uses[p]));
    return SNUG_OK;
}

/* A call copies a tensor faster if that is split. So the copying time is charged to the tensor's
 * sharding, and not to the call. */
static snug_status time_call(struct pool *pool, struct survey *survey, const struct op *op,
                             struct sharded_op *sharded_op)
{
    struct op_cost cost = snug_op_cost(survey->target, survey->graph, op);
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        uint32_t tensor = operand_at(op, i);
        if (tensor != SNUG_NONE)
            survey->shardings.at[survey->sharding_of[tensor]].seconds +=
                sharded_op->runs * cost.scale * (double)survey->graph->tensors.at[tensor].bytes /
                survey->mesh.memory_rate;
    }
    PUSH(pool, sharded_op->candidates,
         (struct op_candidate){MIN(cost.compute, MAX_RUN_SECONDS) * sharded_op->runs, 1});
    return SNUG_OK;
}

snug_status snug_survey_operators(struct pool *pool, struct survey *survey)
{
    struct known_tables known = {0};
    for (size_t o = 0; o < survey->graph->ops.count; o++) {
        const struct op *op = &survey->graph->ops.at[o];
        if (op->folded)
            PUSH(pool, survey->ops[o].candidates, (struct op_candidate){0, 1});
        else if (op->control != SNUG_CONTROL_NONE)
            TRY(time_call(pool, survey, op, &survey->ops[o]));
        else
            TRY(list_candidates(pool, survey, op, &known, &survey->ops[o]));
    }
    return SNUG_OK;
}
