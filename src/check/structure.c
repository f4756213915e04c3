/* Checks what needs no replay: that the plan's buffers, steps and order belong to this graph. */
#include "base/arith.h"
#include "base/options.h"
#include "check/check.h"
#include "ir/target/target.h"

struct inspector {
    const snug_graph *graph;
    const snug_plan *plan;
    uint32_t *ran_in;      /* For each operator: 1 + the block that last ran it, or 0. */
    uint32_t *first_run;   /* For each operator: its first step. */
    uint32_t *last_update; /* For each weight: the latest step to write it. */
    uint32_t *first_block; /* For each region: 1 + the first block that ran it, or 0. */
    bool keep_order, has_target;
    snug_error *err;
};

static snug_status check_buffer(const snug_graph *graph, const snug_plan *plan,
                                const snug_buffer *buffer, uint64_t alignment, snug_error *err)
{
    if (buffer->tensor >= graph->tensors.count || !in_arena(graph, buffer->tensor))
        return FAULT(err, "buffer '%s' is no tensor that lives in the arena", buffer->name);
    const struct tensor *tensor = &graph->tensors.at[buffer->tensor];
    uint64_t unit = lcm(alignment, tensor->alignment);
    if (buffer->size < bytes_held(graph, plan, buffer))
        return FAULT(err, "buffer '%s' has %" PRIu64 " bytes, and its tensor needs %" PRIu64,
                     buffer->name, buffer->size, tensor->bytes);
    if (buffer->memory >= plan->memories.count ||
        saturating_add(buffer->offset, buffer->size) > plan->memories.at[buffer->memory].size)
        return FAULT(err, "buffer '%s', %" PRIu64 " bytes at %" PRIu64 ", ends outside its memory",
                     buffer->name, buffer->size, buffer->offset);
    if (buffer->offset % unit)
        return FAULT(err, "buffer '%s' is at offset %" PRIu64 ", which is no multiple of %" PRIu64,
                     buffer->name, buffer->offset, unit);
    if (tensor->pinned != SNUG_UNSET && !buffer->is_copy && !is_constant(graph, buffer->tensor) &&
        (buffer->offset != tensor->pinned || buffer->memory != tensor->memory))
        return FAULT(err,
                     "buffer '%s' is at offset %" PRIu64 " of '%s', but is pinned to %" PRIu64
                     " of '%s'",
                     buffer->name, buffer->offset, plan->memories.at[buffer->memory].name,
                     tensor->pinned, plan->memories.at[tensor->memory].name);
    return SNUG_OK;
}

static snug_status check_buffers(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                 uint64_t alignment, snug_error *err)
{
    bool *is_held;
    NEW(pool, is_held, graph->tensors.count);
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        TRY(check_buffer(graph, plan, buffer, alignment, err));
        if (buffer->is_copy && !is_reusable(graph, buffer->tensor) &&
            !is_constant(graph, buffer->tensor))
            return FAULT(err, "'%s' is copied, but state and non-reusable tensors stay put",
                         buffer->name);
        if (!buffer->is_copy && is_held[buffer->tensor] && !is_value(graph, buffer->tensor))
            return FAULT(err, "the %s '%s' has two buffers",
                         is_constant(graph, buffer->tensor) ? "constant" : "state", buffer->name);
        is_held[buffer->tensor] |= !buffer->is_copy;
    }
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (!is_held[t] && in_arena(graph, t) && graph->tensors.at[t].storage >= SNUG_STORAGE_STATE)
            return FAULT(err, "the state '%s' has no buffer", graph->tensors.at[t].name);
    return SNUG_OK;
}

static snug_status check_operands(const struct inspector *inspector, struct ids tensors,
                                  snug_buffer_list list, const char *role, int64_t time)
{
    if (list.count != tensors.count)
        return FAULT(inspector->err, "it has %zu %ss, and the plan lists %zu", tensors.count, role,
                     list.count);
    for (size_t i = 0; i < list.count; i++) {
        const snug_buffer *buffer = snug_plan_get_buffer(inspector->plan, list.at[i]);
        bool needs_buffer = in_arena(inspector->graph, tensors.at[i]);
        if (!needs_buffer && list.at[i] == SNUG_NONE)
            continue;
        if (!needs_buffer)
            return FAULT(inspector->err, "its %s %zu is not in the arena, but has a buffer", role,
                         i);
        if (!buffer || buffer->tensor != tensors.at[i])
            return FAULT(inspector->err, "its %s %zu is '%s', but the plan gives %s%s%s", role, i,
                         inspector->graph->tensors.at[tensors.at[i]].name, buffer ? "'" : "",
                         buffer ? buffer->name : "no buffer", buffer ? "'" : "");
        if (time < buffer->lower || time >= buffer->upper)
            return FAULT(inspector->err,
                         "it uses '%s' outside that buffer's steps [%" PRId64 ", %" PRId64 ")",
                         buffer->name, buffer->lower, buffer->upper);
    }
    return SNUG_OK;
}

static snug_status check_rerun(const struct inspector *inspector, uint32_t id)
{
    const snug_graph *graph = inspector->graph;
    const struct op *op = &graph->ops.at[id];
    if (snug_why_once(graph, op))
        return FAULT(inspector->err, "it has run before, and %s", snug_why_once(graph, op));
    for (size_t i = 0; i < op->inputs.count; i++)
        if (is_weight(graph, op->inputs.at[i]) &&
            inspector->last_update[op->inputs.at[i]] > inspector->first_run[id])
            return FAULT(
                inspector->err, "it runs again after step %" PRIu32 " has updated '%.300s'",
                inspector->last_update[op->inputs.at[i]], graph->tensors.at[op->inputs.at[i]].name);
    return SNUG_OK;
}

static snug_status check_step(const struct inspector *inspector, uint32_t block, uint32_t now)
{
    const snug_step *step = &inspector->plan->steps.at[now];
    const struct op *op = &inspector->graph->ops.at[step->op];
    if (inspector->ran_in[step->op] == block + 1)
        TRY(check_rerun(inspector, step->op));
    else
        inspector->first_run[step->op] = now;
    for (size_t i = 0; i < op->outputs.count; i++)
        if (is_weight(inspector->graph, op->outputs.at[i]))
            inspector->last_update[op->outputs.at[i]] = now;
    for (size_t i = 0; i < op->predecessors.count; i++)
        if (inspector->ran_in[op->predecessors.at[i]] != block + 1)
            return FAULT(inspector->err, "it must wait for '%s', which has not run",
                         inspector->graph->ops.at[op->predecessors.at[i]].name);
    inspector->ran_in[step->op] = block + 1;
    if (step->block_count != op->regions.count)
        return FAULT(inspector->err, "it runs %zu regions, and the plan lists %" PRIu32,
                     op->regions.count, step->block_count);
    TRY(check_operands(inspector, op->inputs, step->reads, "input", now));
    TRY(check_operands(inspector, op->outputs, step->writes, "output", step->end - 1));
    return check_operands(inspector, op->scratch, step->scratch, "scratch tensor", now);
}

static snug_status check_copy(const struct inspector *inspector, uint32_t now)
{
    const snug_step *step = &inspector->plan->steps.at[now];
    if (!inspector->has_target)
        return FAULT(inspector->err, "only a plan for a target has copies: name the target");
    struct ids tensor = {&inspector->plan->buffers.at[step->writes.at[0]].tensor, 1};
    TRY(check_operands(inspector, tensor, step->reads, "source", now));
    return check_operands(inspector, tensor, step->writes, "destination", now);
}

static snug_status check_same_places(const struct inspector *inspector, snug_buffer_list ours,
                                     snug_buffer_list theirs)
{
    for (size_t i = 0; i < ours.count; i++) {
        if (ours.at[i] == SNUG_NONE)
            continue;
        const snug_buffer *a = &inspector->plan->buffers.at[ours.at[i]],
                          *b = &inspector->plan->buffers.at[theirs.at[i]];
        if (a->tensor != b->tensor || a->memory != b->memory || a->offset != b->offset)
            return FAULT(inspector->err,
                         "'%s' has two offsets, but a region has one for all its calls", a->name);
    }
    return SNUG_OK;
}

static snug_status check_same_steps(const struct inspector *inspector, uint32_t region, uint32_t id)
{
    const snug_plan *plan = inspector->plan;
    if (!inspector->first_block[region]) {
        inspector->first_block[region] = id + 1;
        return SNUG_OK;
    }
    const snug_block *block = &plan->blocks.at[id],
                     *first = &plan->blocks.at[inspector->first_block[region] - 1];
    for (uint32_t ours = block->first_step, theirs = first->first_step;
         ours < block->end_step || theirs < first->end_step;
         ours = plan->steps.at[ours].end, theirs = plan->steps.at[theirs].end) {
        const snug_step *a = &plan->steps.at[ours], *b = &plan->steps.at[theirs];
        if (ours == block->end_step || theirs == first->end_step || a->kind != b->kind ||
            a->op != b->op)
            return FAULT(inspector->err,
                         "step %" PRIu32 ": region '%s' has another order than at its first call",
                         ours, inspector->graph->regions.at[region].name);
        TRY(check_same_places(inspector, a->reads, b->reads));
        TRY(check_same_places(inspector, a->writes, b->writes));
        TRY(check_same_places(inspector, a->scratch, b->scratch));
    }
    TRY(check_same_places(inspector, block->inputs, first->inputs));
    return check_same_places(inspector, block->outputs, first->outputs);
}

static snug_status check_ends(const struct inspector *inspector, const struct region *region,
                              const snug_block *block, uint32_t caller)
{
    bool empty = block->first_step == block->end_step;
    snug_status status = check_operands(inspector, region->inputs, block->inputs, "input",
                                        empty ? caller : block->first_step);
    if (status == SNUG_OK)
        status = check_operands(inspector, region->outputs, block->outputs, "output",
                                empty ? caller : block->end_step - 1);
    if (status != SNUG_OK)
        snug_error_prefix(inspector->err, "region '%.200s': ", region->name);
    return status;
}

/* Whether `op` is next in the given order; `nth` is the position there, and is advanced. A required
 * view does no work, so it may come anywhere. */
static bool is_in_order(const snug_graph *graph, struct ids order, uint32_t op, uint32_t *nth)
{
    if (snug_is_view_op(graph, &graph->ops.at[op]))
        return true;
    while (snug_is_view_op(graph, &graph->ops.at[order.at[*nth]]))
        ++*nth;
    return op == order.at[(*nth)++];
}

/* Recurses as deep as the graph's regions nest. */
static snug_status check_block(const struct inspector *inspector, uint32_t region_id, uint32_t id,
                               uint32_t caller)
{
    const snug_graph *graph = inspector->graph;
    const snug_plan *plan = inspector->plan;
    const struct region *region = &graph->regions.at[region_id];
    const snug_block *block = &plan->blocks.at[id];
    for (uint32_t now = block->first_step, nth = 0; now < block->end_step;
         now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        if (step->kind != SNUG_STEP_OP) {
            TRY(snug_at_step(check_copy(inspector, now), graph, plan, now, inspector->err));
            continue;
        }
        if (step->op < region->first_op || step->op >= region->end_op ||
            graph->ops.at[step->op].folded)
            return FAULT(inspector->err,
                         "step %" PRIu32 ": region '%s' has no operator %" PRIu32 " to run", now,
                         region->name, step->op);
        TRY(snug_at_step(check_step(inspector, id, now), graph, plan, now, inspector->err));
        if (inspector->keep_order && inspector->first_run[step->op] == now &&
            !is_in_order(graph, region->order, step->op, &nth))
            return snug_at_step(FAULT(inspector->err, "it is out of the order given"), graph, plan,
                                now, inspector->err);
        for (uint32_t i = 0; i < step->block_count; i++)
            TRY(check_block(inspector, graph->ops.at[step->op].regions.at[i], step->first_block + i,
                            now));
    }
    for (size_t i = 0; i < region->order.count; i++)
        if (inspector->ran_in[region->order.at[i]] != id + 1)
            return FAULT(inspector->err, "no step runs operator %" PRIu32 " ('%s')",
                         region->order.at[i], graph->ops.at[region->order.at[i]].name);
    TRY(check_ends(inspector, region, block, caller));
    return check_same_steps(inspector, region_id, id);
}

snug_status snug_check_structure(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                 const snug_options *options, snug_error *err)
{
    struct inspector inspector = {.graph = graph,
                                  .plan = plan,
                                  .keep_order = options->keep_order,
                                  .has_target = options->target,
                                  .err = err};
    if (!plan->blocks.count)
        return FAULT(err, "the plan has no steps: it is for bare buffers, not for a graph");
    if (plan->memories.count !=
        graph->memories.count +
            (options->target ? options->target->tiers.count : 1 + plan->further_arenas))
        return FAULT(err, "the plan's memories are not those of the graph and the target");
    for (size_t i = 0; i < graph->memories.count; i++)
        if (plan->memories.at[i + 1].size != graph->memories.at[i].size)
            return FAULT(err, "the plan's fixed memories are not the graph's");
    for (size_t i = 0; options->max_arena && i <= plan->further_arenas; i++)
        if (arena_at(plan, i)->size > options->max_arena)
            return FAULT(err, "'%.200s' has %" PRIu64 " bytes, which is over its limit",
                         arena_at(plan, i)->name, arena_at(plan, i)->size);
    NEW(pool, inspector.ran_in, graph->ops.count);
    NEW(pool, inspector.first_run, graph->ops.count);
    NEW(pool, inspector.last_update, graph->tensors.count);
    NEW(pool, inspector.first_block, graph->regions.count);
    TRY(check_buffers(pool, graph, plan, offset_alignment(options), err));
    return check_block(&inspector, SNUG_MAIN_REGION, 0, 0);
}
