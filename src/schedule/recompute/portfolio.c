#include "schedule/recompute/portfolio.h"

#include "base/dump.h"
#include "schedule/expand/expand.h"
#include "schedule/recompute/tuning.h"

static snug_status take_orders(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                               struct ids *orders)
{
    FOR_EACH (const snug_block, block, plan->blocks) {
        id_vec order = {0};
        for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end)
            if (plan->steps.at[now].kind == SNUG_STEP_OP)
                PUSH(pool, order, plan->steps.at[now].op);
        if (order.count) /* All calls of a region have the same. */
            orders[graph->ops.at[order.at[0]].region] = (struct ids){order.at, order.count};
    }
    return SNUG_OK;
}

/* Calls are measured in a plan with one memory and no copies. */
static snug_status build_timed_problem(struct pool *pool, const snug_graph *graph,
                                       const snug_options *options,
                                       struct rerun_portfolio *portfolio)
{
    snug_plan *plain;
    tie_vec ties = {0};
    TRY(snug_plan_create(options->allocator, &plain));
    snug_status status =
        snug_expand(pool, graph, portfolio->orders, options->keep_inputs, plain, &ties);
    if (status == SNUG_OK)
        status = snug_build_rerun_problem(pool, graph, SNUG_MAIN_REGION, plain, options,
                                          &portfolio->problem);
    snug_plan_destroy(plain);
    return status;
}

snug_status snug_rerun_portfolio_open(struct pool *pool, const snug_graph *graph, uint32_t region,
                                      const snug_plan *plan, const snug_options *options,
                                      struct rerun_portfolio *portfolio)
{
    for (int i = 0; i < RERUN_SEARCHERS; i++)
        portfolio->searchers[i].pool = snug_pool(options->allocator);
    NEW(pool, portfolio->orders, graph->regions.count);
    TRY(take_orders(pool, graph, plan, portfolio->orders));
    TRY(options->target
            ? build_timed_problem(pool, graph, options, portfolio)
            : snug_build_rerun_problem(pool, graph, region, plan, options, &portfolio->problem));
    portfolio->planned = portfolio->orders[region];
    TRY(snug_rerun_restart(portfolio, 0,
                           region == SNUG_MAIN_REGION ? graph->regions.at[region].order
                                                      : portfolio->planned));
    return snug_rerun_restart(portfolio, 1, portfolio->planned);
}

snug_status snug_rerun_restart(struct rerun_portfolio *portfolio, uint32_t number, struct ids order)
{
    struct rerun_searcher *searcher = &portfolio->searchers[number];
    return snug_rerun_search_create(&searcher->pool, &portfolio->problem, order, number,
                                    &searcher->search);
}

void snug_rerun_portfolio_free(struct rerun_portfolio *portfolio)
{
    for (int i = 0; i < RERUN_SEARCHERS; i++)
        snug_pool_free(&portfolio->searchers[i].pool);
}

uint64_t snug_rerun_ticks(const struct rerun_portfolio *portfolio, uint32_t effort)
{
    uint64_t size = given_order(&portfolio->problem).count;
    return MIN(size * size + size * BUDGET_PER_OP, MAX_BUDGET) << 2 * effort;
}

int64_t snug_ceiling_for(const struct rerun_portfolio *portfolio, uint64_t bytes)
{
    return (int64_t)MIN(saturating_add(bytes, portfolio->problem.spare), MAX_BYTES) -
           (int64_t)portfolio->problem.fixed;
}

static snug_status run_searcher(void *context, const struct worker *worker)
{
    struct rerun_portfolio *portfolio = context;
    struct rerun_searcher *searcher = &portfolio->searchers[worker->task];
    return snug_search_reruns(&searcher->search, portfolio->goal, worker, &searcher->found);
}

static bool is_better(const struct rerun_searcher *a, const struct rerun_searcher *b)
{
    return a->search.ceiling != b->search.ceiling ? a->search.ceiling < b->search.ceiling
                                                  : a->found.cost <= b->found.cost;
}

static void dump_searcher(const struct rerun_portfolio *portfolio, int number)
{
    const struct rerun_problem *problem = &portfolio->problem;
    const struct rerun_record *found = &portfolio->searchers[number].found;
    const struct rerun_counters *counters = &portfolio->searchers[number].search.counters;
    snug_dump(&problem->options, PASS_RECOMPUTE,
              "worker %d aimed at %" PRId64 " live bytes and reached %" PRId64
              ", with %zu reruns that cost %.4g %s",
              number, portfolio->goal.ceiling, found->peak,
              found->order.count - given_order(problem).count, MAX(found->cost, 0),
              problem->options.target ? "seconds" : "flops");
    snug_dump(&problem->options, PASS_RECOMPUTE,
              "strides=%" PRIu64 " failed_strides=%" PRIu64 " annealing_moves=%" PRIu64
              " kept_moves=%" PRIu64 " kicks=%" PRIu64 " drops=%" PRIu64 " ticks=%" PRIu64,
              counters->strides, counters->failed_strides, counters->annealing_moves,
              counters->kept_moves, counters->kicks, counters->drops, counters->ticks);
}

snug_status snug_rerun_portfolio_search(struct rerun_portfolio *portfolio, uint32_t threads,
                                        struct deadline *deadline)
{
    TRY(snug_race(run_searcher, portfolio, RERUN_SEARCHERS, snug_thread_count(threads), deadline));
    for (int i = 0; i < RERUN_SEARCHERS; i++)
        dump_searcher(portfolio, i);
    bool first = !is_better(&portfolio->searchers[0], &portfolio->searchers[1]);
    portfolio->ranking[0] = &portfolio->searchers[first];
    portfolio->ranking[1] = &portfolio->searchers[!first];
    return SNUG_OK;
}

const struct ids *snug_rerun_orders(struct rerun_portfolio *portfolio,
                                    const struct rerun_searcher *searcher)
{
    portfolio->orders[portfolio->problem.region] =
        (struct ids){searcher->found.order.at, searcher->found.order.count};
    return portfolio->orders;
}
