/* Recomputation on one device. The planner minimises the added flops, so it would rerun collectives
 * for free. While it plans, each operator's flops are therefore replaced by its simulated time. */
#include "ir/plan/plan.h"
#include "transform/shard/shard.h"

struct op_flops {
    double flops, transcendentals;
};

static snug_status add_rerun_seconds(struct pool *scratch, snug_sharded *sharded)
{
    snug_sharded_info *info = &sharded->info;
    double *reruns; /* For each operator. */
    NEW(scratch, reruns, sharded->graph->ops.count);
    FOR_EACH (const snug_step, step, sharded->plan->steps) {
        if (!step->is_rerun)
            continue;
        reruns[step->op]++;
        info->rerun_seconds += sharded->op_seconds.at[step->op];
    }
    FOR_EACH (snug_conversion, conversion, sharded->conversions) {
        conversion->runs += reruns[conversion->op];
        info->conversion_seconds += reruns[conversion->op] * conversion->seconds;
    }
    info->seconds += info->rerun_seconds;
    return SNUG_OK;
}

static snug_status plan_reruns(struct pool *scratch, snug_sharded *sharded,
                               const snug_options *options, snug_error *err)
{
    static const double PICOSECONDS = 1e12;
    snug_graph *graph = sharded->graph;
    struct op_flops *saved;
    NEW(scratch, saved, graph->ops.count);
    for (size_t o = 0; o < graph->ops.count; o++) {
        struct op *op = &graph->ops.at[o];
        saved[o] = (struct op_flops){op->flops, op->transcendentals};
        op->flops = sharded->op_seconds.at[o] * PICOSECONDS, op->transcendentals = 0;
    }
    snug_status status = snug_plan_graph(graph, options, &sharded->plan, err);
    for (size_t o = 0; o < graph->ops.count; o++) {
        graph->ops.at[o].flops = saved[o].flops;
        graph->ops.at[o].transcendentals = saved[o].transcendentals;
    }
    if (sharded->plan) {
        TRY(snug_count_reruns(scratch, graph, sharded->plan));
        TRY(add_rerun_seconds(scratch, sharded));
    }
    return status;
}

snug_status snug_plan_device_reruns(snug_sharded *sharded, const snug_options *options,
                                    snug_error *err)
{
    struct pool scratch = snug_pool(options->allocator);
    snug_status status = plan_reruns(&scratch, sharded, options, err);
    snug_pool_free(&scratch);
    return status;
}
