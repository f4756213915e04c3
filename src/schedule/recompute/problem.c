#include "schedule/recompute/problem.h"

#include "analysis/inplace.h"
#include "base/techniques.h"
#include "ir/target/target.h"
#include "schedule/recompute/tuning.h"

struct rerun_builder {
    struct pool *pool;
    const snug_graph *graph;
    const snug_options *options;
    struct rerun_problem *problem;
    link_vec inputs, outputs, readers;
    uint32_t *read_by; /* For each tensor: one more than the last operator listed as its reader. */
    uint32_t *overwritable_by; /* Likewise, for one that may overwrite it. */
    bool *is_aliased;          /* For each tensor: another live tensor has the same bytes. */
    bool *is_result; /* For each tensor: it lies where a called region's caller wants a result. */
};

static snug_status add_operands(struct rerun_builder *builder, uint32_t op, struct ids inputs,
                                struct ids outputs)
{
    struct rerun_op *entry = &builder->problem->ops[op];
    for (size_t i = 0; i < inputs.count; i++) {
        uint32_t tensor = inputs.at[i];
        if (!is_reusable(builder->graph, tensor) || builder->read_by[tensor] == op + 1)
            continue;
        builder->read_by[tensor] = op + 1;
        PUSH(builder->pool, builder->inputs, (struct link){op, tensor});
        PUSH(builder->pool, builder->readers,
             (struct link){tensor, 2 * op + (builder->overwritable_by[tensor] == op + 1)});
    }
    for (size_t i = 0; i < outputs.count; i++) {
        if (!is_reusable(builder->graph, outputs.at[i]))
            continue;
        struct rerun_value *output = &builder->problem->tensors[outputs.at[i]];
        output->producer = op;
        output->index = (uint32_t)entry->outputs.count++;
        entry->output_bytes += output->bytes;
        PUSH(builder->pool, builder->outputs, (struct link){op, outputs.at[i]});
    }
    return SNUG_OK;
}

static int64_t bytes_of(const struct rerun_builder *builder, struct ids tensors)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < tensors.count; i++)
        bytes += is_reusable(builder->graph, tensors.at[i])
                     ? builder->problem->tensors[tensors.at[i]].bytes
                     : 0;
    return bytes;
}

static double moved_by(const snug_graph *graph, const struct op *op)
{
    double bytes = 0;
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++)
        bytes +=
            operand_at(op, i) == SNUG_NONE ? 0 : (double)graph->tensors.at[operand_at(op, i)].bytes;
    return bytes;
}

/* A run costs its seconds on the target if there is one, and else its flops. */
static void find_costs(struct rerun_problem *problem)
{
    const snug_options *options = &problem->options;
    struct ids order = given_order(problem);
    snug_graph placed = *problem->graph;
    double total = 0;
    placed.places_constants = true; /* Reading a constant takes time too. */
    FOR_EACH (const uint32_t, id, order) {
        const struct op *op = &placed.ops.at[*id];
        problem->ops[*id].cost =
            options->target
                ? snug_seconds_at_home(options->target, &placed, op)
                : op->flops + op->transcendentals + options->flops_per_byte * moved_by(&placed, op);
        total += problem->ops[*id].cost;
    }
    FOR_EACH (const uint32_t, id, order)
        problem->ops[*id].cost += total > 0 ? total * BASE_COST_SHARE / (double)order.count : 1;
}

static void find_saving(struct rerun_builder *builder, uint32_t id)
{
    const struct op *op = &builder->graph->ops.at[id];
    int64_t *saving = &builder->problem->ops[id].saving;
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count) {
        uint64_t unit =
            lcm(builder->graph->tensors.at[sharing->output].alignment, builder->options->alignment);
        int64_t bytes =
            (int64_t)snug_reuse_of(builder->graph, sharing, builder->options->share, unit).saving;
        if (!bytes)
            continue;
        /* The search does not track which input dies, so it assumes the smallest saving. */
        *saving = *saving ? MIN(*saving, bytes) : bytes;
        builder->overwritable_by[sharing->input] = id + 1;
    }
}

static void mark_aliased(struct rerun_builder *builder, uint32_t tensor)
{
    if (tensor != SNUG_NONE)
        builder->is_aliased[tensor] = true;
}

static bool is_aliased_call(const struct op *op)
{
    return op->control != SNUG_CONTROL_NONE && op->binding == SNUG_BINDING_ALIAS;
}

/* An argument that comes back as a result has two names, and may be overwritten under either. */
static void mark_passed_through(struct rerun_builder *builder, const struct op *call, size_t index)
{
    const snug_graph *graph = builder->graph;
    const struct region *region = &graph->regions.at[call->regions.at[index]];
    for (size_t k = 0; k < region->outputs.count; k++) {
        uint32_t inner = region->outputs.at[k], outer = call->outputs.at[k];
        if (!is_value(graph, inner) || graph->tensors.at[inner].producer != SNUG_NONE ||
            !is_value(graph, outer) || !graph->tensors.at[outer].readers.count)
            continue;
        for (size_t i = 0; i < region->inputs.count; i++)
            if (region->inputs.at[i] == inner)
                mark_aliased(builder, call->inputs.at[first_argument(call) + i]);
    }
}

static void find_aliased(struct rerun_builder *builder)
{
    for (uint32_t id = 0; id < builder->graph->ops.count; id++) {
        const struct op *op = &builder->graph->ops.at[id];
        for (size_t i = 0; i < op->sharing_count; i++) {
            if (op->sharing[i].required && op->sharing[i].kind == SNUG_SHARING_VIEW) {
                mark_aliased(builder, op->sharing[i].input);
                mark_aliased(builder, op->sharing[i].output);
            }
        }
        for (size_t i = 0; is_aliased_call(op) && i < op->regions.count; i++)
            if (gives_results(op, i))
                mark_passed_through(builder, op, i);
        for (size_t i = 0; op->region != SNUG_MAIN_REGION && i < op->outputs.count; i++)
            if (is_weight(builder->graph, op->outputs.at[i]))
                mark_aliased(builder, op->outputs.at[i]);
    }
}

static void find_results(struct rerun_builder *builder, const struct region *region)
{
    FOR_EACH (const uint32_t, output, region->outputs)
        if (*output != SNUG_NONE)
            builder->is_result[*output] = true;
    for (size_t at = region->order.count; at-- > 0;) {
        const struct op *op = &builder->graph->ops.at[region->order.at[at]];
        FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
            builder->is_result[sharing->input] |=
                sharing->required && builder->is_result[sharing->output];
    }
}

/* Whether `op` may overwrite the region's argument `id`, as a loop's results alias its arguments.
 */
static bool writes_on_argument(const struct rerun_builder *builder, const struct op *op,
                               uint32_t id)
{
    FOR_EACH (const uint32_t, output, op->outputs)
        if (*output != SNUG_NONE && builder->is_result[*output])
            return builder->graph->tensors.at[id].producer == SNUG_NONE;
    return false;
}

static bool may_rerun(const struct rerun_builder *builder, const struct op *op)
{
    for (size_t i = 0; i < op->sharing_count; i++)
        if (op->sharing[i].required)
            return false;
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        uint32_t tensor = operand_at(op, i);
        if (tensor != SNUG_NONE &&
            (builder->is_aliased[tensor] ||
             (i >= op->inputs.count && (builder->is_result[tensor] ||
                                        builder->graph->tensors.at[tensor].pinned != SNUG_UNSET))))
            return false;
    }
    return !snug_why_once(builder->graph, op);
}

static bool writes_on_pinned(const snug_graph *graph, const struct op *op, uint32_t id)
{
    const struct tensor *read = &graph->tensors.at[id];
    for (size_t i = 0; read->pinned != SNUG_UNSET && i < op->outputs.count; i++) {
        if (!is_value(graph, op->outputs.at[i]))
            continue;
        const struct tensor *written = &graph->tensors.at[op->outputs.at[i]];
        if (written->pinned != SNUG_UNSET && written->memory == read->memory &&
            written->pinned < read->pinned + read->bytes &&
            read->pinned < written->pinned + written->bytes)
            return true;
    }
    return false;
}

/* Sets `overwritten_by` to one more than the operator, for the inputs that it may have to
 * overwrite. */
static void mark_overwritten(const snug_graph *graph, uint32_t id, uint32_t *overwritten_by)
{
    const struct op *op = &graph->ops.at[id];
    for (size_t i = 0; i < op->sharing_count; i++)
        if (op->sharing[i].required)
            overwritten_by[op->sharing[i].input] = id + 1;
    for (size_t i = 0; is_aliased_call(op) && i < op->inputs.count; i++)
        if (op->inputs.at[i] != SNUG_NONE &&
            (op->control != SNUG_CONTROL_LOOP || snug_updates_in_loop(graph, op, i)))
            overwritten_by[op->inputs.at[i]] = id + 1;
}

/* An operator that overwrites a value, such as a donated parameter, has the value's readers among
 * its predecessors. Their reruns must come before it too. */
static snug_status link_overwriters(struct rerun_builder *builder, link_vec *links)
{
    const snug_graph *graph = builder->graph;
    uint32_t *overwritten_by;
    NEW(builder->pool, overwritten_by, graph->tensors.count);
    for (uint32_t id = graph->regions.at[builder->problem->region].first_op;
         id < builder->problem->start; id++) {
        const struct op *op = &graph->ops.at[id];
        mark_overwritten(graph, id, overwritten_by);
        for (size_t p = 0; p < op->predecessors.count; p++) {
            uint32_t reader = op->predecessors.at[p];
            struct ids inputs = graph->ops.at[reader].inputs;
            bool is_guarded = false;
            for (size_t i = 0; builder->problem->ops[reader].may_rerun && i < inputs.count; i++)
                is_guarded |= is_value(graph, inputs.at[i]) &&
                              (overwritten_by[inputs.at[i]] == id + 1 ||
                               writes_on_pinned(graph, op, inputs.at[i]) ||
                               writes_on_argument(builder, op, inputs.at[i]));
            if (is_guarded)
                PUSH(builder->pool, *links, (struct link){reader, id});
        }
    }
    return SNUG_OK;
}

/* Users of a weight keep their order, so the next updater is the next in the order given. */
static snug_status link_updaters(struct rerun_builder *builder, link_vec *links)
{
    const snug_graph *graph = builder->graph;
    struct ids order = given_order(builder->problem);
    uint32_t *next_updater; /* For each weight: one more than the operator. */
    NEW(builder->pool, next_updater, graph->tensors.count);
    for (size_t at = order.count; at-- > 0;) {
        const struct op *op = &graph->ops.at[order.at[at]];
        for (size_t i = 0; builder->problem->ops[order.at[at]].may_rerun && i < op->inputs.count;
             i++)
            if (is_weight(graph, op->inputs.at[i]) && next_updater[op->inputs.at[i]])
                PUSH(builder->pool, *links,
                     (struct link){order.at[at], next_updater[op->inputs.at[i]] - 1});
        for (size_t i = 0; i < op->outputs.count; i++)
            if (is_weight(graph, op->outputs.at[i]))
                next_updater[op->outputs.at[i]] = order.at[at] + 1;
    }
    return SNUG_OK;
}

static void reverse_links(link_vec *links)
{
    FOR_EACH (struct link, link, *links)
        *link = (struct link){link->id, link->key};
}

static snug_status link_ops(struct rerun_builder *builder)
{
    const snug_graph *graph = builder->graph;
    struct pool *pool = builder->pool;
    size_t count = builder->problem->end + 1;
    link_vec edges = {0}, updates = {0};
    struct ids *inputs, *outputs, *predecessors, *successors, *updaters, *guarded, *readers;
    for (uint32_t op = graph->regions.at[builder->problem->region].first_op;
         op < builder->problem->start; op++)
        for (size_t i = 0; i < graph->ops.at[op].predecessors.count; i++)
            PUSH(pool, edges, (struct link){op, graph->ops.at[op].predecessors.at[i]});
    TRY(link_updaters(builder, &updates));
    TRY(link_overwriters(builder, &updates));
    TRY(snug_group_links(pool, pool, &builder->inputs, count, &inputs));
    TRY(snug_group_links(pool, pool, &builder->outputs, count, &outputs));
    TRY(snug_group_links(pool, pool, &edges, count, &predecessors));
    TRY(snug_group_links(pool, pool, &updates, count, &updaters));
    reverse_links(&edges);
    reverse_links(&updates);
    TRY(snug_group_links(pool, pool, &edges, count, &successors));
    TRY(snug_group_links(pool, pool, &updates, count, &guarded));
    for (size_t id = 0; id < count; id++) {
        struct rerun_op *op = &builder->problem->ops[id];
        op->inputs = inputs[id], op->outputs = outputs[id];
        op->predecessors = predecessors[id], op->successors = successors[id];
        op->updaters = updaters[id], op->guarded = guarded[id];
    }
    TRY(snug_group_links(pool, pool, &builder->readers, graph->tensors.count, &readers));
    for (size_t t = 0; t < graph->tensors.count; t++)
        builder->problem->tensors[t].readers = readers[t];
    return SNUG_OK;
}

/* A call needs the peak of its regions' buffers. If it binds by alias, those include its operands.
 */
static snug_status measure_calls(struct rerun_builder *builder, const snug_plan *plan)
{
    const snug_graph *graph = builder->graph;
    uint32_t region = builder->problem->region;
    snug_block block = *snug_block_of(graph, plan, region);
    int64_t *change, live = 0;
    NEW(builder->pool, change, plan->steps.count + 2);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        uint32_t owner = graph->tensors.at[buffer->tensor].region;
        bool is_inside = buffer->lower >= block.first_step && buffer->upper <= block.end_step;
        if (is_reusable(graph, buffer->tensor) && is_inside && owner && owner != region) {
            change[buffer->lower] += builder->problem->tensors[buffer->tensor].bytes;
            change[buffer->upper] -= builder->problem->tensors[buffer->tensor].bytes;
        }
    }
    for (uint32_t now = block.first_step; now < block.end_step;) {
        const snug_step *step = &plan->steps.at[now];
        struct rerun_op *entry = &builder->problem->ops[step->op];
        const struct op *op = &graph->ops.at[step->op];
        for (; now < step->end; now++) {
            live += change[now];
            entry->transient = MAX(entry->transient, live);
        }
        if (step->block_count && op->binding == SNUG_BINDING_ALIAS)
            entry->transient -=
                MIN(entry->transient, entry->output_bytes + bytes_of(builder, op->inputs));
    }
    return SNUG_OK;
}

static void measure_tensors(struct rerun_builder *builder)
{
    const snug_graph *graph = builder->graph;
    struct rerun_problem *problem = builder->problem;
    uint64_t permanent = 0, room = graph->fixed_bytes - graph->counted_bytes;
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        const struct tensor *tensor = &graph->tensors.at[t];
        uint64_t bytes =
            round_up(tensor->bytes, lcm(tensor->alignment, builder->options->alignment));
        problem->tensors[t].bytes = (int64_t)bytes;
        permanent += in_arena(graph, t) && !is_reusable(graph, t) ? bytes : 0;
    }
    problem->fixed = permanent - MIN(room, permanent);
    problem->spare = room - MIN(room, permanent);
}

snug_status snug_build_rerun_problem(struct pool *pool, const snug_graph *graph, uint32_t id,
                                     const snug_plan *plan, const snug_options *options,
                                     struct rerun_problem *problem)
{
    const struct region *region = &graph->regions.at[id];
    struct rerun_builder builder = {
        .pool = pool, .graph = graph, .options = options, .problem = problem};
    *problem = (struct rerun_problem){.graph = graph,
                                      .region = id,
                                      .options = *options,
                                      .techniques = snug_techniques(options),
                                      .start = region->end_op,
                                      .end = region->end_op + 1,
                                      .may_reorder = !options->keep_order};
    NEW(pool, problem->ops, problem->end + 1);
    NEW(pool, problem->tensors, graph->tensors.count);
    NEW(pool, builder.read_by, graph->tensors.count);
    NEW(pool, builder.overwritable_by, graph->tensors.count);
    NEW(pool, builder.is_aliased, graph->tensors.count);
    NEW(pool, builder.is_result, graph->tensors.count);
    if (id != SNUG_MAIN_REGION)
        find_results(&builder, region);
    measure_tensors(&builder);
    find_aliased(&builder);
    for (size_t i = 0; i < region->order.count; i++) {
        const struct op *op = &graph->ops.at[region->order.at[i]];
        struct rerun_op *entry = &problem->ops[region->order.at[i]];
        find_saving(&builder, region->order.at[i]);
        TRY(add_operands(&builder, region->order.at[i], op->inputs, op->outputs));
        entry->transient = bytes_of(&builder, op->scratch);
        entry->may_rerun = may_rerun(&builder, op);
    }
    find_costs(problem);
    TRY(add_operands(&builder, problem->start, (struct ids){0}, region->inputs));
    TRY(add_operands(&builder, problem->end, region->outputs, (struct ids){0}));
    if (options->keep_inputs && id == SNUG_MAIN_REGION)
        TRY(add_operands(&builder, problem->end, region->inputs, (struct ids){0}));
    TRY(measure_calls(&builder, plan));
    return link_ops(&builder);
}
