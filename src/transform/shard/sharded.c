/* The accessors of a finished sharding. */
#include "transform/shard/shard.h"

const struct op *snug_fullest_op(const snug_sharded *sharded)
{
    const snug_plan *plan = sharded->plan;
    int64_t time = plan->account.peak_time;
    return time >= 0 && (uint64_t)time < plan->steps.count
               ? &sharded->graph->ops.at[plan->steps.at[time].op]
               : NULL;
}

const snug_sharded_info *snug_sharded_get_info(const snug_sharded *sharded)
{
    return sharded ? &sharded->info : NULL;
}

const snug_conversion *snug_sharded_get_conversion(const snug_sharded *sharded, size_t index)
{
    return sharded && index < sharded->conversions.count ? &sharded->conversions.at[index] : NULL;
}

const int8_t *snug_sharded_get_layout(const snug_sharded *sharded, uint32_t tensor)
{
    return sharded && tensor < sharded->layouts.count ? sharded->layouts.at[tensor].on : NULL;
}

void snug_sharded_destroy(snug_sharded *sharded)
{
    if (sharded) {
        struct pool pool = sharded->pool; /* Copied, as `sharded` lies in this pool. */
        snug_plan_destroy(sharded->plan);
        snug_graph_destroy(sharded->graph);
        snug_pool_free(&pool);
    }
}
