/* Measures the peak of live bytes, for a runtime that places its own buffers. Such a runtime frees
 * only whole allocations. So buffers that share bytes count as one, which is live from the first
 * one's birth to the last one's death.
 *
 *     x             ######          8 bytes
 *     slice of x        ######      2 bytes, but it keeps all 8
 *     y                   ######    4 bytes
 *     live bytes    8 8 8 12  4
 */
#include "check/check.h"

#include "analysis/liveness.h"
#include "base/arith.h"

struct alias_span {
    uint32_t parent; /* In a union-find over buffers. The other fields are valid only at a root. */
    uint64_t low, high, unit;
    int64_t lower, upper;
};

struct live_meter {
    const snug_graph *graph;
    const snug_plan *plan;
    struct alias_span *allocations; /* For each buffer. */
    uint32_t *buffer_of;            /* For each tensor that the current step uses: its buffer. */
};

static uint32_t root_of(struct alias_span *allocations, uint32_t id)
{
    while (allocations[id].parent != id)
        id = allocations[id].parent = allocations[allocations[id].parent].parent;
    return id;
}

static void join_if_overlapping(const struct live_meter *meter, uint32_t first, uint32_t second)
{
    const snug_buffer *a = snug_plan_get_buffer(meter->plan, first),
                      *b = snug_plan_get_buffer(meter->plan, second);
    if (!a || !b || a->memory != b->memory || a->offset >= b->offset + b->size ||
        b->offset >= a->offset + a->size)
        return;
    uint32_t root = root_of(meter->allocations, first);
    struct alias_span *whole = &meter->allocations[root],
                      *part = &meter->allocations[root_of(meter->allocations, second)];
    part->parent = root;
    *whole = (struct alias_span){root,
                                 MIN(whole->low, part->low),
                                 MAX(whole->high, part->high),
                                 MAX(whole->unit, part->unit),
                                 MIN(whole->lower, part->lower),
                                 MAX(whole->upper, part->upper)};
}

static void join_lists(const struct live_meter *meter, snug_buffer_list inner,
                       snug_buffer_list outer, size_t skipped)
{
    for (size_t i = 0; i < inner.count; i++)
        join_if_overlapping(meter, inner.at[i], outer.at[skipped + i]);
}

static void note_operands(const struct live_meter *meter, struct ids tensors,
                          snug_buffer_list buffers)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            meter->buffer_of[tensors.at[i]] = buffers.at[i];
}

static void join_operands(const struct live_meter *meter, const snug_step *step)
{
    const struct op *op = &meter->graph->ops.at[step->op];
    note_operands(meter, op->inputs, step->reads);
    note_operands(meter, op->outputs, step->writes);
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
        if (is_value(meter->graph, sharing->output))
            join_if_overlapping(meter, meter->buffer_of[sharing->output],
                                meter->buffer_of[sharing->input]);
    for (uint32_t i = 0; op->binding == SNUG_BINDING_ALIAS && i < step->block_count; i++) {
        const snug_block *block = &meter->plan->blocks.at[step->first_block + i];
        join_lists(meter, block->inputs, step->reads, first_argument(op));
        if (gives_results(op, i))
            join_lists(meter, block->outputs, step->writes, 0);
    }
    if (op->binding == SNUG_BINDING_ALIAS && op->control == SNUG_CONTROL_LOOP)
        join_lists(meter, step->writes, step->reads, 0);
}

/* A buffer lives as long as the plan says, and at least as long as its steps need it. */
static snug_status open_allocations(struct pool *pool, struct live_meter *meter,
                                    const snug_options *options, int64_t steps)
{
    snug_plan least = *meter->plan;
    NEW(pool, meter->allocations, least.buffers.count);
    NEW(pool, least.buffers.at, least.buffers.count);
    for (size_t i = 0; i < least.buffers.count; i++)
        least.buffers.at[i] = meter->plan->buffers.at[i];
    snug_find_live_ranges(meter->graph, &least, options->keep_inputs);
    for (uint32_t i = 0; i < least.buffers.count; i++) {
        const snug_buffer *stated = &meter->plan->buffers.at[i], *needed = &least.buffers.at[i];
        meter->allocations[i] = (struct alias_span){
            i,
            stated->offset,
            stated->offset + stated->size,
            lcm(options->alignment, meter->graph->tensors.at[stated->tensor].alignment),
            MAX(MIN(stated->lower, needed->lower), 0),
            MIN(MAX(stated->upper, needed->upper), steps)};
    }
    return SNUG_OK;
}

snug_status snug_measure_live_bytes(struct pool *pool, const snug_graph *graph,
                                    const snug_plan *plan, const snug_options *options,
                                    struct live_peak *peak)
{
    struct live_meter meter = {.graph = graph, .plan = plan};
    size_t steps = MAX(plan->steps.count, 1);
    uint64_t *born, *freed, live = 0;
    NEW(pool, meter.buffer_of, graph->tensors.count);
    NEW(pool, born, steps + 1);
    NEW(pool, freed, steps + 1);
    TRY(open_allocations(pool, &meter, options, (int64_t)steps));
    FOR_EACH (const snug_step, step, plan->steps)
        join_operands(&meter, step);
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        const struct alias_span *one = &meter.allocations[i];
        if (one->parent != i || one->lower >= one->upper)
            continue;
        uint64_t bytes = round_up(one->high - one->low, one->unit);
        born[one->lower] = saturating_add(born[one->lower], bytes);
        freed[one->upper] += bytes;
    }
    *peak = (struct live_peak){0, 0};
    for (size_t step = 0; step < steps && live < UINT64_MAX; step++) {
        live = saturating_add(live - freed[step], born[step]);
        if (live > peak->bytes)
            *peak = (struct live_peak){live, (int64_t)step};
    }
    peak->bytes = MAX(peak->bytes, graph->fixed_bytes) - graph->fixed_bytes + graph->counted_bytes;
    return SNUG_OK;
}
