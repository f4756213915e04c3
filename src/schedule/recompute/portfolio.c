#include "schedule/recompute/portfolio.h"

#include "ir/target/target.h"
#include "schedule/expand/expand.h"

static snug_status take_orders(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                               struct ids *orders)
{
    FOR_EACH (const snug_block, block, plan->blocks) {
        uint32_t *order = NULL;
        for (uint32_t now = block->first_step; now < block->end_step;
             now = plan->steps.at[now].end) {
            if (plan->steps.at[now].kind != SNUG_STEP_OP)
                continue;
            uint32_t op = plan->steps.at[now].op, region = graph->ops.at[op].region;
            if (!order && orders[region].count) /* An earlier call gave this region's order. */
                break;
            if (!order)
                NEW(pool, order, graph->regions.at[region].order.count);
            orders[region].at = order;
            order[orders[region].count++] = op;
        }
    }
    return SNUG_OK;
}

/* No run is quite free, or the search would keep reruns that save nothing. */
static void cost_in_seconds(const snug_graph *graph, const snug_target *target,
                            struct recipes *recipes)
{
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    snug_graph placed = *graph;
    double total = 0;
    placed.places_constants = true;
    FOR_EACH (const uint32_t, op, order)
        total += recipes->ops[*op].cost =
            snug_seconds_at_home(target, &placed, &graph->ops.at[*op]);
    FOR_EACH (const uint32_t, op, order)
        recipes->ops[*op].cost += total > 0 ? total * 1e-6 / (double)order.count : 1;
}

/* Calls are measured in a plan with one memory and no copies. */
static snug_status list_timed_recipes(struct pool *pool, const snug_graph *graph,
                                      const snug_options *options, struct rerun_stage *stage)
{
    snug_plan *plain;
    tie_vec ties = {0};
    TRY(snug_plan_create(options->allocator, &plain));
    snug_status status =
        snug_expand(pool, graph, stage->orders, options->keep_inputs, plain, &ties);
    if (status == SNUG_OK)
        status = snug_list_recipes(pool, graph, plain, options, &stage->recipes);
    snug_plan_destroy(plain);
    if (status == SNUG_OK)
        cost_in_seconds(graph, options->target, &stage->recipes);
    return status;
}

snug_status snug_rerun_stage_open(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                  const snug_options *options, struct rerun_stage *stage)
{
    for (int i = 0; i < RERUN_WORKERS; i++)
        stage->workers[i].pool = snug_pool(options->allocator);
    NEW(pool, stage->orders, graph->regions.count);
    TRY(take_orders(pool, graph, plan, stage->orders));
    TRY(options->target ? list_timed_recipes(pool, graph, options, stage)
                        : snug_list_recipes(pool, graph, plan, options, &stage->recipes));
    for (uint32_t i = 0; i < RERUN_WORKERS; i++)
        TRY(snug_rerun_search_create(&stage->workers[i].pool, &stage->recipes,
                                     i ? stage->orders[SNUG_MAIN_REGION]
                                       : graph->regions.at[SNUG_MAIN_REGION].order,
                                     i, &stage->workers[i].search));
    return SNUG_OK;
}

void snug_rerun_stage_free(struct rerun_stage *stage)
{
    for (int i = 0; i < RERUN_WORKERS; i++)
        snug_pool_free(&stage->workers[i].pool);
}

uint64_t snug_rerun_ticks(const snug_graph *graph, uint32_t effort)
{
    uint64_t size = graph->regions.at[SNUG_MAIN_REGION].order.count;
    return MIN(size * size + size * 128, (uint64_t)3 << 15) << 2 * effort;
}

int64_t snug_ceiling_for(const struct rerun_stage *stage, uint64_t bytes)
{
    return (int64_t)MIN(saturating_add(bytes, stage->recipes.spare), MAX_BYTES) -
           (int64_t)stage->recipes.fixed;
}

static snug_status run_worker(void *context, const struct lane *lane)
{
    struct rerun_stage *stage = context;
    struct rerun_worker *worker = &stage->workers[lane->task];
    return snug_search_reruns(&worker->search, stage->goal, lane, &worker->found);
}

static bool leads(const struct rerun_worker *a, const struct rerun_worker *b)
{
    return a->search.ceiling != b->search.ceiling ? a->search.ceiling < b->search.ceiling
                                                  : a->found.cost <= b->found.cost;
}

snug_status snug_rerun_stage_search(struct rerun_stage *stage, uint32_t threads,
                                    struct watch *watch)
{
    TRY(snug_race(run_worker, stage, RERUN_WORKERS, snug_thread_count(threads), watch));
    bool first = !leads(&stage->workers[0], &stage->workers[1]);
    stage->ranking[0] = &stage->workers[first];
    stage->ranking[1] = &stage->workers[!first];
    return SNUG_OK;
}

const struct ids *snug_rerun_orders(struct rerun_stage *stage, const struct rerun_worker *worker)
{
    stage->orders[SNUG_MAIN_REGION] =
        (struct ids){worker->found.order.at, worker->found.order.count};
    return stage->orders;
}
