/* Times a finished plan, step by step. The search uses a faster estimate; this time is the
 * reference. */
#include "base/arith.h"
#include "ir/target/target.h"

struct clock {
    const snug_graph *graph;
    const snug_target *target;
    const snug_plan *plan;
    double *arrivals;    /* For each buffer that is being copied to. */
    uint32_t *buffer_of; /* For each operand of the present step. */
    snug_timing *timing;
};

static const struct tier *tier_at(const struct clock *clock, uint32_t buffer)
{
    return &clock->target->tiers.at[tier_of(clock->graph, clock->plan->buffers.at[buffer].memory)];
}

static uint64_t bytes_at(const struct clock *clock, uint32_t buffer)
{
    return clock->graph->tensors.at[clock->plan->buffers.at[buffer].tensor].bytes;
}

static double traffic_of(const struct clock *clock, snug_buffer_list list)
{
    double seconds = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] != SNUG_NONE) {
            seconds += (double)bytes_at(clock, list.at[i]) / tier_at(clock, list.at[i])->rate;
            clock->buffer_of[clock->plan->buffers.at[list.at[i]].tensor] = list.at[i];
        }
    }
    return seconds;
}

static bool is_in_place(const void *context, const snug_sharing *view)
{
    const struct clock *clock = context;
    const snug_buffer *output = &clock->plan->buffers.at[clock->buffer_of[view->output]],
                      *input = &clock->plan->buffers.at[clock->buffer_of[view->input]];
    return output->memory == input->memory &&
           output->offset == input->offset + (uint64_t)snug_sharing_distance(clock->graph, view);
}

static double seconds_of_op(const struct clock *clock, const snug_step *step)
{
    const struct op *op = &clock->graph->ops.at[step->op];
    struct op_cost cost = snug_op_cost(clock->target, clock->graph, op);
    double traffic = traffic_of(clock, step->reads) + traffic_of(clock, step->writes);
    if (snug_only_views(clock->graph, op, is_in_place, clock))
        return 0;
    return MAX(cost.compute, cost.scale * traffic);
}

/* No copy is in flight at a region's start or end, so each is timed on its own. Recurses as deep as
 * regions nest. */
static double seconds_of_block(const struct clock *clock, const snug_block *block, double runs)
{
    const snug_plan *plan = clock->plan;
    double now = 0, engine_free = 0;
    for (uint32_t id = block->first_step; id < block->end_step; id = plan->steps.at[id].end) {
        const snug_step *step = &plan->steps.at[id];
        if (step->kind == SNUG_STEP_COPY) {
            uint32_t from = step->reads.at[0], to = step->writes.at[0];
            uint32_t tier = tier_of(clock->graph, plan->buffers.at[to].memory);
            engine_free = MAX(now, engine_free) +
                          (double)bytes_at(clock, to) / tier_at(clock, from)->copy_rates[tier];
            clock->arrivals[to] = engine_free;
            clock->timing->copy_count++;
            clock->timing->copied_bytes =
                saturating_add(clock->timing->copied_bytes, bytes_at(clock, to));
        } else if (step->kind == SNUG_STEP_WAIT) {
            double stall = MAX(clock->arrivals[step->writes.at[0]] - now, 0);
            clock->timing->stalled_seconds += runs * stall;
            now += stall;
        } else {
            double trips = snug_rule_for(clock->target, &clock->graph->ops.at[step->op])->trips;
            now += seconds_of_op(clock, step);
            for (uint32_t i = 0; i < step->block_count; i++)
                now += trips * seconds_of_block(clock, &plan->blocks.at[step->first_block + i],
                                                runs * trips);
        }
    }
    return now;
}

snug_status snug_time_plan(struct pool *pool, const snug_graph *graph, const snug_target *target,
                           const snug_plan *plan, snug_timing *timing)
{
    struct clock clock = {graph, target, plan, NULL, NULL, timing};
    NEW(pool, clock.arrivals, plan->buffers.count);
    NEW(pool, clock.buffer_of, graph->tensors.count);
    *timing = (snug_timing){0};
    timing->seconds = seconds_of_block(&clock, &plan->blocks.at[0], 1);
    snug_release(pool, clock.arrivals);
    snug_release(pool, clock.buffer_of);
    return SNUG_OK;
}
