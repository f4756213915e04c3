/* Finds each buffer's live range from the steps that use it. */
#include "analysis/liveness.h"
#include "base/arith.h"
#include "ir/plan/plan.h"

struct liveness_walk {
    const snug_graph *graph;
    snug_plan *plan;
    uint32_t path[MAX_REGION_DEPTH + 1]; /* The calling steps that we are in, outermost first. */
};

static void extend(snug_plan *plan, snug_buffer_list list, int64_t lower, int64_t upper)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] != SNUG_NONE) {
            snug_buffer *buffer = &plan->buffers.at[list.at[i]];
            buffer->lower = MIN(buffer->lower, lower);
            buffer->upper = MAX(buffer->upper, upper);
        }
    }
}

/* A constant's copy that was made outside a loop must stay live through all its iterations. */
static void extend_through_calls(struct liveness_walk *walk, snug_buffer_list reads, size_t depth)
{
    snug_plan *plan = walk->plan;
    for (size_t i = 0; depth && i < reads.count; i++) {
        if (reads.at[i] == SNUG_NONE ||
            !is_constant(walk->graph, plan->buffers.at[reads.at[i]].tensor))
            continue;
        snug_buffer *buffer = &plan->buffers.at[reads.at[i]];
        for (size_t d = 0; d < depth; d++)
            if (walk->path[d] > buffer->lower)
                buffer->upper = MAX(buffer->upper, plan->steps.at[walk->path[d]].end);
    }
}

static void extend_operands(struct liveness_walk *walk, uint32_t now)
{
    snug_plan *plan = walk->plan;
    const snug_step *step = &plan->steps.at[now];
    const struct op *op = step->block_count ? &walk->graph->ops.at[step->op] : NULL;
    /* If a call binds by alias, the region's own buffers hold the operands' bytes while it runs. A
     * loop's arguments must last until its body starts. */
    bool is_aliased = op && op->binding == SNUG_BINDING_ALIAS;
    uint32_t reads_end = op && op->control == SNUG_CONTROL_LOOP
                             ? plan->blocks.at[step->first_block + 1].first_step
                             : now + 1;
    extend(plan, step->reads, now, is_aliased ? reads_end : step->end);
    extend(plan, step->writes, is_aliased ? step->end - 1 : now, step->end);
    extend(plan, step->scratch, now, step->end);
}

/* Recurses as deep as regions nest, which snug_graph_finish has bounded. */
static void extend_block(struct liveness_walk *walk, const snug_block *block, size_t depth)
{
    snug_plan *plan = walk->plan;
    for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        extend_operands(walk, now);
        extend_through_calls(walk, step->reads, depth);
        walk->path[depth] = now;
        for (uint32_t i = 0; i < step->block_count; i++)
            extend_block(walk, &plan->blocks.at[step->first_block + i], depth + 1);
    }
    bool empty = block->first_step == block->end_step;
    uint32_t caller = depth ? walk->path[depth - 1] : 0;
    int64_t first = empty ? caller : block->first_step, last = empty ? caller : block->end_step - 1;
    extend(plan, block->inputs, first, first + 1);
    extend(plan, block->outputs, last, last + 1);
}

void snug_find_live_ranges(const snug_graph *graph, snug_plan *plan, bool keep_inputs)
{
    struct liveness_walk walk = {.graph = graph, .plan = plan};
    int64_t end = (int64_t)MAX(plan->steps.count, 1);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        snug_buffer *buffer = &plan->buffers.at[i];
        bool lasts = !buffer->is_copy && !is_reusable(graph, buffer->tensor);
        buffer->lower = lasts ? 0 : INT64_MAX;
        buffer->upper = lasts ? end : 0;
    }
    extend_block(&walk, &plan->blocks.at[0], 0);
    for (size_t i = 0; i < plan->blocks.at[0].inputs.count; i++)
        if (is_kept_input(graph, keep_inputs, i))
            extend(plan, (snug_buffer_list){&plan->blocks.at[0].inputs.at[i], 1}, 0, end);
}
