/* The orders of operators in which loops are looked for. */
#include "base/sort.h"
#include "codegen/rows/search.h"

/* Such as a pad that was folded into its reader. It is left out, so that a loop can span it. */
static bool is_idle(const struct op *op)
{
    return !op->inputs.count && !op->outputs.count && !op->control && !op->has_effects;
}

static snug_status find_uses(struct pool *pool, struct row_chain *chain, bool keeps_inputs)
{
    const snug_graph *graph = chain->program->graph;
    const struct region *main = &graph->regions.at[SNUG_MAIN_REGION];
    uint32_t count = (uint32_t)chain->ops.count;
    NEW(pool, chain->written_at, graph->tensors.count);
    NEW(pool, chain->last_read_at, graph->tensors.count);
    memset(chain->written_at, 0xff, graph->tensors.count * sizeof *chain->written_at);
    for (uint32_t position = 0; position < count; position++) {
        const struct op *op = &graph->ops.at[chain->ops.at[position]];
        for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
            if (!is_value(graph, operand_at(op, i)))
                continue;
            chain->last_read_at[operand_at(op, i)] = position;
            if (i >= op->inputs.count)
                chain->written_at[operand_at(op, i)] = position;
        }
    }
    FOR_EACH (const uint32_t, output, main->outputs)
        chain->last_read_at[*output] = count;
    if (keeps_inputs)
        FOR_EACH (const uint32_t, input, main->inputs)
            chain->last_read_at[*input] = count;
    return SNUG_OK;
}

/* The bytes that are live just before a step. Bytes that aliases share count once. */
static uint64_t bytes_before(const struct row_chain *chain, const snug_plan *plan,
                             const uint32_t *by_offset, uint32_t step)
{
    uint64_t bytes = 0, reached = 0;
    FOR_EACH_OF (const uint32_t, id, by_offset, plan->buffers.count) {
        const snug_buffer *buffer = &plan->buffers.at[*id];
        bool is_input = !buffer->lower && buffer->tensor < chain->program->graph->tensors.count &&
                        chain->written_at[buffer->tensor] == SNUG_NONE;
        if ((buffer->lower >= step && !is_input) || buffer->upper <= step)
            continue;
        uint64_t end = buffer->offset + buffer->size;
        bytes += end - MIN(MAX(reached, buffer->offset), end);
        reached = MAX(reached, end);
    }
    return bytes;
}

size_t snug_chain_length(const struct program *program)
{
    size_t length = 0;
    FOR_EACH (const uint32_t, op, program->graph->regions.at[SNUG_MAIN_REGION].order)
        length += !is_idle(&program->graph->ops.at[*op]);
    return length;
}

snug_status snug_survey_rows(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct row_chain *chain)
{
    id_vec steps = {0}, ops = {0};
    uint64_t *offsets;
    uint32_t *by_offset;
    for (uint32_t step = 0; step < plan->steps.count; step = plan->steps.at[step].end) {
        uint32_t op = program->units[plan->steps.at[step].op].op;
        if (is_idle(&program->graph->ops.at[op]))
            continue;
        PUSH(pool, steps, step);
        PUSH(pool, ops, op);
    }
    *chain = (struct row_chain){.program = program, .ops = {ops.at, ops.count}};
    TRY(find_uses(pool, chain, plan->account.options.keep_inputs));
    NEW(pool, offsets, plan->buffers.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[i] = plan->buffers.at[i].offset;
    TRY(snug_sorted_ids(pool, plan->buffers.count, offsets, &by_offset));
    NEW(pool, chain->live_before, steps.count);
    for (size_t position = 0; position < steps.count; position++)
        chain->live_before[position] = bytes_before(chain, plan, by_offset, steps.at[position]);
    return SNUG_OK;
}

snug_status snug_order_by_depth(struct pool *pool, const struct program *program, unit_vec *units)
{
    const snug_graph *graph = program->graph;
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
