/* The orders in which operators are cut into loops. */
#include "base/sort.h"
#include "codegen/rows/search.h"

/* Of the buffers that are live just before a step, with views counted once. `rising` is by offset.
 */
static uint64_t bytes_before(const snug_plan *plan, const uint32_t *rising, uint32_t step,
                             const struct row_chain *chain)
{
    uint64_t bytes = 0, reached = 0;
    FOR_EACH_OF (const uint32_t, id, rising, plan->buffers.count) {
        const snug_buffer *buffer = &plan->buffers.at[*id];
        bool is_input = !step && buffer->tensor < chain->program->source->tensors.count &&
                        chain->written_at[buffer->tensor] == SNUG_NONE;
        if ((buffer->lower >= step && !(is_input && !buffer->lower)) || buffer->upper <= step)
            continue;
        uint64_t end = buffer->offset + buffer->size;
        bytes += end - MIN(MAX(reached, buffer->offset), end);
        reached = MAX(reached, end);
    }
    return bytes;
}

/* Such as a pad that was folded. It must not cut a loop short. */
static bool is_idle(const struct op *op)
{
    return !op->inputs.count && !op->outputs.count && !op->control && !op->has_effects;
}

snug_status snug_survey_rows(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct row_chain *chain)
{
    const snug_graph *graph = program->source;
    id_vec steps = {0};
    for (uint32_t step = 0; step < plan->steps.count; step = plan->steps.at[step].end)
        if (!is_idle(&graph->ops.at[program->units[plan->steps.at[step].op].op]))
            PUSH(pool, steps, step);
    chain->program = program;
    const struct region *main = &graph->regions.at[SNUG_MAIN_REGION];
    uint32_t count = (uint32_t)steps.count, *ops, *rising;
    bool keeps_inputs = plan->account.options.keep_inputs;
    uint64_t *offsets;
    NEW(pool, ops, count);
    for (uint32_t place = 0; place < count; place++)
        ops[place] = program->units[plan->steps.at[steps.at[place]].op].op;
    chain->ops = (struct ids){ops, count};
    NEW(pool, chain->written_at, graph->tensors.count);
    NEW(pool, chain->last_read_at, graph->tensors.count);
    NEW(pool, chain->before, count);
    memset(chain->written_at, 0xff, graph->tensors.count * sizeof *chain->written_at);
    for (uint32_t place = 0; place < count; place++) {
        const struct op *op = &graph->ops.at[chain->ops.at[place]];
        for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
            if (!is_value(graph, operand_at(op, i)))
                continue;
            chain->last_read_at[operand_at(op, i)] = place;
            if (i >= op->inputs.count)
                chain->written_at[operand_at(op, i)] = place;
        }
    }
    FOR_EACH (const uint32_t, output, main->outputs)
        chain->last_read_at[*output] = count;
    FOR_EACH (const uint32_t, input, main->inputs)
        chain->last_read_at[*input] = keeps_inputs ? count : chain->last_read_at[*input];
    NEW(pool, offsets, plan->buffers.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[i] = plan->buffers.at[i].offset;
    TRY(snug_sorted_ids(pool, plan->buffers.count, offsets, &rising));
    for (uint32_t place = 0; place < count; place++)
        chain->before[place] = bytes_before(plan, rising, steps.at[place], chain);
    return SNUG_OK;
}

snug_status snug_order_by_depth(struct pool *pool, const struct program *program, unit_vec *units)
{
    const snug_graph *graph = program->source;
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    uint64_t *depths, *keys;
    uint32_t *sorted;
    NEW(pool, depths, graph->ops.count);
    NEW(pool, keys, order.count);
    for (size_t i = 0; i < order.count; i++) {
        FOR_EACH (const uint32_t, earlier, graph->ops.at[order.at[i]].predecessors)
            depths[order.at[i]] = MAX(depths[order.at[i]], depths[*earlier] + 1);
        keys[i] = depths[order.at[i]];
    }
    TRY(snug_sorted_ids(pool, order.count, keys, &sorted));
    for (size_t i = 0; i < order.count; i++)
        PUSH(pool, *units, (struct unit){order.at[sorted[i]], NULL});
    return SNUG_OK;
}
