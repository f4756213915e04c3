/* Reruns inside calls, loops and branches. A region is searched alone, for a ceiling that is lower
 * by as much as the plan passes the capacity while it runs. */
#include "analysis/liveness.h"
#include "pipeline/passes.h"
#include "pipeline/tuning.h"
#include "schedule/recompute/portfolio.h"

struct shrinker {
    struct pool pool;
    struct plan_request request;
    struct deadline *deadline;
    const snug_plan *plan; /* The latest. */
    snug_plan **shrunk;
    struct rerun_portfolio portfolio;
};

/* What a called region must free: 0 if it fits, or if several steps run it, since those share one
 * place for each tensor. Live bytes say how far each step lies below the plan's need. */
static snug_status find_excess(struct shrinker *it, int64_t *excess)
{
    const snug_graph *graph = it->request.graph;
    const snug_plan *plan = it->plan;
    struct load load;
    bool *has_run;
    TRY(snug_find_load(&it->pool, plan, NULL, &load));
    NEW(&it->pool, has_run, graph->regions.count);
    int64_t over = (int64_t)MIN(plan->info.needed, MAX_BYTES) -
                   (int64_t)MIN(it->request.options->capacity, MAX_BYTES);
    memset(excess, 0, graph->regions.count * sizeof *excess);
    for (size_t b = 1; b < plan->blocks.count; b++) {
        snug_block block = plan->blocks.at[b];
        if (block.first_step == block.end_step)
            continue;
        uint32_t region = graph->ops.at[plan->steps.at[block.first_step].op].region;
        excess[region] = 0;
        for (uint32_t now = block.first_step; now < block.end_step && !has_run[region]; now++)
            excess[region] = MAX(excess[region],
                                 over - (int64_t)(load.bytes[load.first_peak] - load.bytes[now]));
        has_run[region] = true;
    }
    snug_release(&it->pool, load.bytes);
    snug_release(&it->pool, has_run);
    return SNUG_OK;
}

static snug_status search_region(struct shrinker *it, struct pool *pool, uint32_t region,
                                 int64_t excess)
{
    snug_options options = *it->request.options;
    struct rerun_portfolio *portfolio = &it->portfolio;
    snug_plan *plan;
    TRY(snug_rerun_portfolio_open(pool, it->request.graph, region, it->plan, &options, portfolio));
    /* No edge keeps a loop's result behind its argument's readers. */
    portfolio->problem.may_reorder = false;
    int64_t peak = portfolio->searchers->search.ceiling;
    portfolio->goal =
        (struct rerun_goal){MAX(peak - excess, 0),
                            snug_rerun_ticks(portfolio, options.effort) / TRIAL_WORK, FIRST_HEAT};
    TRY(snug_rerun_portfolio_search(portfolio, options.threads, it->deadline));
    if (portfolio->ranking[0]->found.peak >= peak)
        return SNUG_OK;
    options.effort = MIN(options.effort, QUICK_LOOK_EFFORT);
    snug_status status =
        snug_run_job((struct job){.graph = it->request.graph,
                                  .options = &options,
                                  .deadline = it->deadline,
                                  .orders = snug_rerun_orders(portfolio, portfolio->ranking[0]),
                                  .err = it->request.err},
                     &plan);
    if (status == SNUG_BAD_INPUT) /* Required sharing rules the order out. */
        return SNUG_OK;
    TRY(status);
    snug_plan_destroy(*it->shrunk);
    it->plan = *it->shrunk = plan;
    return SNUG_OK;
}

/* The region that is furthest over comes first, and of equals the innermost. */
static snug_status shrink(struct shrinker *it)
{
    size_t count = it->request.graph->regions.count;
    int64_t *excess;
    uint32_t *tries;
    NEW(&it->pool, excess, count);
    NEW(&it->pool, tries, count);
    for (int round = 0; round < REGION_SEARCHES && !snug_deadline_passed(it->deadline); round++) {
        uint32_t worst = SNUG_MAIN_REGION;
        TRY(find_excess(it, excess));
        for (uint32_t region = 1; region < count; region++)
            if (excess[region] > 0 && excess[region] >= excess[worst] &&
                tries[region] < SEARCHES_OF_A_REGION)
                worst = region;
        if (worst == SNUG_MAIN_REGION)
            break;
        struct pool pool = snug_pool(it->request.options->allocator);
        size_t reruns = it->plan->info.rerun_count;
        it->portfolio = (struct rerun_portfolio){0};
        snug_status status = search_region(it, &pool, worst, excess[worst]);
        snug_rerun_portfolio_free(&it->portfolio);
        snug_pool_free(&pool);
        TRY(status);
        tries[worst] += it->plan->info.rerun_count > reruns ? 1 : SEARCHES_OF_A_REGION;
    }
    return SNUG_OK;
}

snug_status snug_shrink_regions(struct plan_request request, const snug_plan *plan,
                                struct deadline *deadline, snug_plan **shrunk)
{
    struct shrinker it = {.pool = snug_pool(request.options->allocator),
                          .request = request,
                          .deadline = deadline,
                          .plan = plan,
                          .shrunk = shrunk};
    *shrunk = NULL;
    snug_status status = request.graph->regions.count > 1 ? shrink(&it) : SNUG_OK;
    snug_pool_free(&it.pool);
    return status;
}
