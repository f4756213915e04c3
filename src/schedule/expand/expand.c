/* Each call is expanded in line, so that its body can use the bytes that are free in its caller. */
#include <string.h>

#include "analysis/liveness.h"
#include "base/arith.h"
#include "ir/plan/plan.h"
#include "schedule/expand/expand.h"

struct expander {
    struct pool *pool;
    const snug_graph *graph;
    const struct ids *orders;
    snug_plan *plan;
    tie_vec *ties;
    uint32_t *buffer_of; /* For each tensor: its latest buffer, or SNUG_NONE. */
    uint32_t *ran_in;    /* For each operator: 1 + the block that last ran it. */
};

static snug_status tie(struct expander *expander, uint32_t buffer, uint32_t anchor,
                       int64_t distance)
{
    if (buffer != SNUG_NONE && anchor != SNUG_NONE)
        PUSH(expander->pool, *expander->ties, (snug_tie){buffer, anchor, distance});
    return SNUG_OK;
}

static snug_status tie_lists(struct expander *expander, snug_buffer_list inner,
                             snug_buffer_list outer, size_t skipped)
{
    for (size_t i = 0; i < inner.count; i++)
        TRY(tie(expander, inner.at[i], outer.at[skipped + i], 0));
    return SNUG_OK;
}

/* Every call of a region finds a tensor in the same place, but a rerun may put it anywhere. */
static snug_status add_buffer(struct expander *expander, uint32_t id, bool is_rerun)
{
    const struct tensor *tensor = &expander->graph->tensors.at[id];
    snug_plan *plan = expander->plan;
    uint32_t earlier = expander->buffer_of[id];
    const char *name = earlier == SNUG_NONE
                           ? snug_copy_text(&plan->pool, tensor->name, strlen(tensor->name))
                           : plan->buffers.at[earlier].name;
    NEED(name);
    if (earlier == SNUG_NONE)
        plan->account.no_reuse = saturating_add(plan->account.no_reuse, tensor->bytes);
    note_alignment(plan, tensor->alignment);
    expander->buffer_of[id] = (uint32_t)plan->buffers.count;
    PUSH(&plan->pool, plan->buffers,
         (snug_buffer){.name = name, .tensor = id, .size = tensor->bytes});
    return is_rerun ? SNUG_OK : tie(expander, expander->buffer_of[id], earlier, 0);
}

static snug_status add_buffers(struct expander *expander, struct ids tensors, bool is_rerun)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (in_arena(expander->graph, tensors.at[i]) && is_value(expander->graph, tensors.at[i]))
            TRY(add_buffer(expander, tensors.at[i], is_rerun));
    return SNUG_OK;
}

snug_status snug_list_buffers(snug_plan *plan, const uint32_t *buffer_of, struct ids tensors,
                              snug_buffer_list *list)
{
    uint32_t *buffers = snug_alloc_small(&plan->pool, tensors.count * sizeof *buffers);
    NEED(buffers);
    for (size_t i = 0; i < tensors.count; i++)
        buffers[i] = tensors.at[i] == SNUG_NONE ? SNUG_NONE : buffer_of[tensors.at[i]];
    *list = (snug_buffer_list){buffers, tensors.count};
    return SNUG_OK;
}

static snug_status expand_block(struct expander *expander, uint32_t region_id, uint32_t id);

static snug_status expand_call(struct expander *expander, const struct op *op,
                               const snug_step *step)
{
    snug_plan *plan = expander->plan;
    RESERVE(&plan->pool, plan->blocks, plan->blocks.count + op->regions.count);
    plan->blocks.count += op->regions.count;
    for (uint32_t i = 0; i < op->regions.count; i++) {
        TRY(expand_block(expander, op->regions.at[i], step->first_block + i));
        if (op->binding == SNUG_BINDING_COPY)
            continue;
        snug_block block = plan->blocks.at[step->first_block + i];
        TRY(tie_lists(expander, block.inputs, step->reads, first_argument(op)));
        if (gives_results(op, i))
            TRY(tie_lists(expander, block.outputs, step->writes, 0));
    }
    if (op->binding == SNUG_BINDING_ALIAS && op->control == SNUG_CONTROL_LOOP)
        TRY(tie_lists(expander, step->writes, step->reads, 0));
    return SNUG_OK;
}

static snug_status expand_step(struct expander *expander, uint32_t id, uint32_t block)
{
    const struct op *op = &expander->graph->ops.at[id];
    snug_plan *plan = expander->plan;
    uint32_t now = (uint32_t)plan->steps.count;
    snug_step step = {.op = id, .block_count = (uint32_t)op->regions.count};
    if (expander->ran_in[id] == block + 1) {
        TRY(add_buffers(expander, op->outputs, true));
        TRY(add_buffers(expander, op->scratch, true));
    }
    expander->ran_in[id] = block + 1;
    TRY(snug_list_buffers(plan, expander->buffer_of, op->inputs, &step.reads));
    TRY(snug_list_buffers(plan, expander->buffer_of, op->outputs, &step.writes));
    TRY(snug_list_buffers(plan, expander->buffer_of, op->scratch, &step.scratch));
    PUSH(&plan->pool, plan->steps, step);
    if (step.block_count) {
        step.first_block = (uint32_t)plan->blocks.count;
        TRY(expand_call(expander, op, &step));
    }
    step.end = (uint32_t)plan->steps.count;
    plan->steps.at[now] = step;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->required)
            TRY(tie(expander, expander->buffer_of[sharing->output],
                    expander->buffer_of[sharing->input],
                    snug_sharing_distance(expander->graph, sharing)));
    }
    return SNUG_OK;
}

/* Recurses as deep as regions nest, which snug_graph_finish has bounded. */
static snug_status expand_block(struct expander *expander, uint32_t region_id, uint32_t id)
{
    const struct region *region = &expander->graph->regions.at[region_id];
    snug_plan *plan = expander->plan;
    snug_block block = {.first_step = (uint32_t)plan->steps.count};
    TRY(add_buffers(expander, region->values, false));
    TRY(snug_list_buffers(plan, expander->buffer_of, region->inputs, &block.inputs));
    struct ids order = expander->orders ? expander->orders[region_id] : region->order;
    for (size_t i = 0; i < order.count; i++)
        TRY(expand_step(expander, order.at[i], id));
    TRY(snug_list_buffers(plan, expander->buffer_of, region->outputs, &block.outputs));
    block.end_step = (uint32_t)plan->steps.count;
    plan->blocks.at[id] = block;
    return SNUG_OK;
}

snug_status snug_expand(struct pool *pool, const snug_graph *graph, const struct ids *orders,
                        bool keep_inputs, snug_plan *plan, tie_vec *ties)
{
    struct expander expander = {pool, graph, orders, plan, ties, NULL, NULL};
    NEW(pool, expander.ran_in, graph->ops.count);
    TRY(snug_plan_list_memories(plan, graph));
    NEW(pool, expander.buffer_of, graph->tensors.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        expander.buffer_of[t] = SNUG_NONE;
        if (!is_value(graph, t) && in_arena(graph, t))
            TRY(add_buffer(&expander, t, false));
    }
    PUSH(&plan->pool, plan->blocks, (snug_block){0});
    TRY(expand_block(&expander, SNUG_MAIN_REGION, 0));
    snug_find_live_ranges(graph, plan, keep_inputs);
    snug_release(pool, expander.buffer_of);
    return SNUG_OK;
}
