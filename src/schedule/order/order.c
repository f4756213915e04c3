/* Orders each region after the regions that it calls. A caller then counts its callee's peak as
 * scratch. */
#include "base/dump.h"
#include "base/techniques.h"
#include "schedule/order/search.h"
#include "schedule/order/tuning.h"

struct orderer {
    struct pool *pool;
    const struct order_request *request;
    struct ordering *ordering;
    struct dag_source source;
    unsigned techniques;
    uint64_t *extra; /* For each operator: its scratch, or its callees' peak. */
    uint64_t *peaks; /* For each region; SNUG_UNSET until it is ordered. */
};

/* Regions share the budget by size. Small graphs get less, since their proofs come early. */
static int64_t budget_for(const struct orderer *orderer, uint64_t nodes)
{
    const snug_options *options = orderer->request->options;
    uint64_t all = ops_without_views(orderer->request->graph),
             share = MIN(MAX(all * all, MIN_BUDGET), MAX_BUDGET + BUDGET_PER_OP * all);
    if (options->seconds > 0 && nodes == all)
        return INT64_MAX / 2;
    return options->effort ? (int64_t)((share * nodes / MAX(all, 1)) << 2 * options->effort) : 0;
}

/* Where two orders have run the same set of nodes, the stretch since the last such point can come
 * from either. This takes it from the given order unless that would raise the peak. */
static void restore_given(const struct schedule *given, const struct schedule *best, uint32_t count,
                          uint32_t *order)
{
    uint64_t height = 0;
    for (uint32_t i = 0, first = 0, latest = 0; i < count; i++) {
        height = MAX(height, given->height[i]);
        latest = MAX(latest, best->nodes[i]);
        if (latest > i)
            continue;
        for (; first <= i; first++)
            order[first] = height <= best->peak ? first : best->nodes[first];
        height = 0;
    }
}

static snug_status store_orders(struct orderer *orderer, uint32_t region,
                                const struct schedule *given, const struct schedule *best)
{
    struct ids ops = orderer->request->graph->regions.at[region].order;
    uint32_t *lowest, *familiar;
    NEW(orderer->pool, lowest, ops.count);
    NEW(orderer->pool, familiar, ops.count);
    restore_given(given, best, (uint32_t)ops.count, familiar);
    for (size_t i = 0; i < ops.count; i++) {
        lowest[i] = ops.at[best->peak < given->peak ? best->nodes[i] : i];
        familiar[i] = ops.at[familiar[i]];
    }
    orderer->ordering->best[region] = (struct ids){lowest, ops.count};
    orderer->ordering->familiar[region] = (struct ids){familiar, ops.count};
    orderer->peaks[region] = orderer->ordering->peak = best->peak;
    return SNUG_OK;
}

static void dump_region(const snug_options *options, uint32_t region,
                        const struct order_search *search, uint64_t given_peak, uint64_t peak)
{
    snug_dump(options, PASS_ORDER,
              "region %" PRIu32 " peaks at %" PRIu64 " bytes as given, %" PRIu64
              " before the search and %" PRIu64 " after it; the bound is %" PRIu64,
              region, given_peak, search->start_peak, peak, search->lower_bound);
    snug_dump(options, PASS_ORDER,
              "classic_orders=%" PRIu64 " glued_nodes=%" PRIu64 " cuts=%" PRIu64 " beams=%" PRIu64
              " repairs=%" PRIu64 " ticks=%" PRIu64,
              search->counters.classic_orders, search->counters.glued_nodes, search->counters.cuts,
              search->counters.beams, search->counters.repairs, search->counters.ticks);
}

static snug_status order_region(struct pool *pool, struct orderer *orderer, uint32_t region)
{
    struct dag dag;
    struct schedule given, best;
    TRY(snug_dag_of(pool, &orderer->source, region, &dag));
    TRY(snug_schedule_create(pool, &dag, &given));
    TRY(snug_schedule_create(pool, &dag, &best));
    for (uint32_t t = 0; t < dag.node_count; t++)
        given.nodes[t] = best.nodes[t] = t;
    snug_measure(&dag, &given);
    snug_measure(&dag, &best);
    struct order_search search = {.techniques = orderer->techniques,
                                  .budget = budget_for(orderer, dag.node_count),
                                  .deadline = orderer->request->deadline};
    TRY(snug_lower_peak(pool, &dag, &search, &best));
    dump_region(orderer->request->options, region, &search, given.peak, best.peak);
    orderer->ordering->lower_bound =
        dag.is_exact ? search.lower_bound - MIN(dag.padding, search.lower_bound) : 0;
    return store_orders(orderer, region, &given, &best);
}

/* Recurses as deep as regions nest. */
static snug_status order_with_callees(struct orderer *orderer, uint32_t id)
{
    const snug_graph *graph = orderer->request->graph;
    const struct region *region = &graph->regions.at[id];
    for (uint32_t op = region->first_op; op < region->end_op; op++) {
        struct ids callees = graph->ops.at[op].regions;
        orderer->extra[op] = orderer->request->scratch ? orderer->request->scratch[op] : 0;
        for (size_t i = 0; i < callees.count; i++) {
            if (orderer->peaks[callees.at[i]] == SNUG_UNSET)
                TRY(order_with_callees(orderer, callees.at[i]));
            orderer->extra[op] = MAX(orderer->extra[op], orderer->peaks[callees.at[i]]);
        }
    }
    struct pool pool = snug_pool(&orderer->pool->allocator);
    snug_status status = order_region(&pool, orderer, id);
    snug_pool_free(&pool);
    return status;
}

snug_status snug_order(struct pool *pool, const struct order_request *request,
                       struct ordering *ordering)
{
    const snug_graph *graph = request->graph;
    struct orderer orderer = {.pool = pool,
                              .request = request,
                              .ordering = ordering,
                              .techniques = snug_techniques(request->options),
                              .source = {.graph = graph, .options = request->options}};
    uint64_t permanent = 0;
    NEW(pool, ordering->best, graph->regions.count);
    NEW(pool, ordering->familiar, graph->regions.count);
    NEW(pool, orderer.peaks, graph->regions.count);
    NEW(pool, orderer.extra, graph->ops.count);
    NEW(pool, orderer.source.class_of, graph->tensors.count);
    NEW(pool, orderer.source.node_of, graph->ops.count);
    orderer.source.extra = orderer.extra;
    for (size_t r = 0; r < graph->regions.count; r++) {
        ordering->best[r] = ordering->familiar[r] = graph->regions.at[r].order;
        orderer.peaks[r] = SNUG_UNSET;
    }
    TRY(order_with_callees(&orderer, SNUG_MAIN_REGION));
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (in_arena(graph, t) && !is_reusable(graph, t) &&
            (!is_value(graph, t) || graph->tensors.at[t].region == SNUG_MAIN_REGION))
            permanent += graph->tensors.at[t].bytes;
    ordering->peak += permanent;
    ordering->lower_bound += ordering->lower_bound ? permanent : 0;
    ordering->peak -= MIN(graph->fixed_bytes - graph->counted_bytes, ordering->peak);
    ordering->lower_bound -= MIN(graph->fixed_bytes - graph->counted_bytes, ordering->lower_bound);
    return SNUG_OK;
}
