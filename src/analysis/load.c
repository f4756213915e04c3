/* The live bytes at each step, ignoring aliases. */
#include "analysis/liveness.h"
#include "base/arith.h"
#include "ir/plan/plan.h"

snug_status snug_find_load(struct pool *pool, const snug_plan *plan, const snug_graph *reusable_in,
                           struct load *load)
{
    size_t steps = MAX(plan->steps.count, 1);
    uint64_t *bytes;
    NEW(pool, bytes, steps + 1);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        if (buffer->lower < buffer->upper &&
            (!reusable_in || is_reusable(reusable_in, buffer->tensor))) {
            bytes[MIN(MAX(buffer->lower, 0), (int64_t)steps)] += buffer->size;
            bytes[MIN(MAX(buffer->upper, 0), (int64_t)steps)] -= buffer->size;
        }
    }
    *load = (struct load){bytes, 0};
    for (size_t step = 1; step <= steps; step++)
        if ((bytes[step] += bytes[step - 1]) > bytes[load->first_peak])
            load->first_peak = (int64_t)step;
    return SNUG_OK;
}

snug_status snug_mark_support(struct pool *pool, const snug_graph *graph, snug_plan *plan)
{
    struct load load;
    TRY(snug_find_load(pool, plan, graph, &load));
    for (size_t i = 0; i < plan->buffers.count; i++) {
        snug_buffer *buffer = &plan->buffers.at[i];
        buffer->in_support = !is_reusable(graph, buffer->tensor) ||
                             (buffer->lower <= load.first_peak && load.first_peak < buffer->upper);
    }
    return SNUG_OK;
}
