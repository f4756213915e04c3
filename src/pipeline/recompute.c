/* Planning with recomputation. The search counts live bytes and the packer has the last word, so
 * the search's ceiling is moved until the two agree. */
#include "analysis/liveness.h"
#include "base/options.h"
#include "pipeline/passes.h"
#include "pipeline/runtime/baseline.h"
#include "schedule/recompute/portfolio.h"

enum {
    TRIAL_ROUNDS = 3,
    ROUNDS = 10
};

struct refit {
    struct pool pool;
    const snug_graph *graph;
    const struct runtime_model *runtime;
    snug_options options;
    struct deadline deadline;
    struct rerun_portfolio portfolio;
    uint64_t scratch; /* The runtime's. Both `usable` and the plans' needs leave it out. */
    uint64_t usable;
    int64_t unseen; /* Room that views made in the last plan, and that the search does not see. */
    snug_plan *best;
    snug_error *err;
};

static bool is_better(const struct refit *refit, const snug_plan *a, const snug_plan *b)
{
    uint64_t ours = MAX(a->info.needed, refit->usable), theirs = MAX(b->info.needed, refit->usable);
    return ours != theirs ? ours < theirs : a->info.added_flops < b->info.added_flops;
}

/* `info` receives the plan's; it is left alone if pins or required sharing rule the order out. */
static snug_status pack_order(struct refit *refit, const struct rerun_searcher *state,
                              snug_plan_info *info)
{
    snug_options options = refit->options;
    snug_plan *plan;
    /* With no reruns, the model's own runtime can follow the plan, and tells what it needs. */
    const struct runtime_model *runtime =
        state->found.order.count > refit->graph->regions.at[SNUG_MAIN_REGION].order.count
            ? NULL
            : refit->runtime;
    uint64_t scratch = runtime ? refit->scratch : 0;
    options.capacity += scratch;
    options.effort = MIN(options.effort, MAX(options.effort, 5) - 1);
    struct finalists finalists = {.graph = refit->graph,
                                  .job = {.runtime = runtime,
                                          .options = &options,
                                          .deadline = &refit->deadline,
                                          .orders = snug_rerun_orders(&refit->portfolio, state),
                                          .err = refit->err}};
    TRY(snug_promised_graph(&refit->pool, refit->graph, runtime, &finalists.job.graph));
    snug_status status = snug_run_job(finalists.job, &plan);
    if (status == SNUG_BAD_INPUT)
        return SNUG_OK;
    TRY(status);
    finalists.smallest = plan;
    if (runtime)
        TRY(snug_choose_drop_in(&finalists, &plan));
    plan->info.needed -= MIN(scratch, plan->info.needed);
    *info = plan->info;
    if (!plan->account.runs.breaks_on && is_better(refit, plan, refit->best)) {
        snug_plan *beaten = refit->best;
        refit->best = plan;
        plan = beaten;
    }
    snug_plan_destroy(plan);
    return SNUG_OK;
}

static bool fits(const struct refit *refit)
{
    return refit->best->info.needed <= refit->usable;
}

/* Searches, packs, and moves the ceiling for the next round. `over` receives by how much the
 * packing missed; 0 if a lower ceiling would gain nothing. */
static snug_status run_round(struct refit *refit, int round, int64_t *over)
{
    snug_plan_info info = {.needed = SNUG_UNSET, .peak = refit->usable}, other = info;
    struct rerun_portfolio *portfolio = &refit->portfolio;
    TRY(snug_rerun_portfolio_search(portfolio, refit->options.threads, &refit->deadline));
    const struct rerun_searcher *leader = portfolio->ranking[0];
    TRY(pack_order(refit, leader, &info));
    if (info.needed > refit->usable)
        TRY(pack_order(refit, portfolio->ranking[1], &other));
    int64_t usable = (int64_t)MIN(refit->usable, MAX_BYTES), step = usable >> (ROUNDS - 1 - round);
    int64_t unseen = leader->found.peak +
                     (int64_t)(portfolio->problem.fixed - portfolio->problem.spare) -
                     (int64_t)info.peak;
    bool is_beaten = fits(refit) && refit->best->info.added_flops <= info.added_flops;
    *over = info.needed <= refit->usable || is_beaten ||
                    leader->search.ceiling > portfolio->goal.ceiling
                ? 0
                : (int64_t)MIN(info.needed, MAX_BYTES) - usable;
    if (*over) /* The next packing may be luckier, so the ceiling gives only some of the way. */
        portfolio->goal.ceiling -= MAX(MAX(MIN(*over, step), MIN(*over / 2, usable / 16)),
                                       MAX((int64_t)info.peak - usable, 1));
    refit->unseen = info.needed <= refit->usable && unseen > usable / 128 ? unseen : 0;
    return SNUG_OK;
}

static bool may_gain(struct refit *refit)
{
    return (!fits(refit) || refit->best->info.rerun_count) &&
           !snug_deadline_passed(&refit->deadline);
}

/* Rounds until the packing misses by no more than `slack`. Those after the first only mend. */
static snug_status settle(struct refit *refit, uint64_t ticks, uint64_t later_ticks, int rounds,
                          uint64_t slack)
{
    int64_t over;
    refit->portfolio.goal.ticks = ticks;
    refit->portfolio.goal.heat = 0.5;
    TRY(run_round(refit, 0, &over));
    refit->portfolio.goal.ticks = later_ticks;
    refit->portfolio.goal.heat = 0.1;
    for (int round = 1; round < rounds && (uint64_t)over > slack && may_gain(refit); round++)
        TRY(run_round(refit, round, &over));
    return SNUG_OK;
}

/* Short searches first find about the ceiling that packs, so that the long one is spent there. */
static snug_status refit_plan(struct refit *refit, double seconds)
{
    uint64_t ticks = snug_rerun_ticks(refit->graph, refit->options.effort);
    TRY(snug_rerun_portfolio_open(&refit->pool, refit->graph, refit->best, &refit->options,
                                  &refit->portfolio));
    refit->portfolio.goal.ceiling = snug_ceiling_for(&refit->portfolio, refit->usable);
    TRY(settle(refit, ticks / 8, ticks / 32, TRIAL_ROUNDS, refit->usable / 128));
    refit->portfolio.goal.ceiling += refit->unseen;
    for (bool goes_on = may_gain(refit); goes_on; goes_on = seconds > 0 && may_gain(refit)) {
        TRY(settle(refit, ticks, ticks / 16, ROUNDS, 0));
        ticks += ticks < MAX_BYTES / 2 ? ticks : 0;
    }
    return SNUG_OK;
}

/* With full effort only if a quick look finds it close. */
static snug_status plan_once(const snug_graph *graph, const struct runtime_model *runtime,
                             snug_options options, struct deadline *deadline, snug_plan **plan,
                             snug_error *err)
{
    uint32_t effort = options.effort;
    uint64_t usable = snug_usable_capacity(&options);
    options.recompute = false;
    snug_deadline_nest(deadline, &options);
    options.effort = MIN(effort, 2);
    snug_status status = snug_plan_as_stated(graph, runtime, &options, plan, err);
    if (status != SNUG_OUT_OF_BUDGET || options.effort == effort ||
        (*plan)->info.needed - usable > usable / 16)
        return status;
    snug_plan_destroy(*plan);
    options.effort = effort;
    return snug_plan_as_stated(graph, runtime, &options, plan, err);
}

snug_status snug_plan_reruns(const snug_graph *graph, const struct runtime_model *runtime,
                             const snug_options *options, snug_plan **plan, snug_error *err)
{
    struct refit refit = {.pool = snug_pool(options->allocator),
                          .graph = graph,
                          .runtime = runtime,
                          .options = *options,
                          .err = err};
    uint64_t scratch = refit.scratch = snug_most_scratch(runtime);
    *plan = NULL;
    refit.usable = snug_usable_capacity(options) - MIN(scratch, snug_usable_capacity(options));
    refit.options.capacity = refit.usable;
    refit.options.reserve = SNUG_UNSET;
    refit.options.seconds = 0;
    if (options->share == SNUG_SHARE_DEFAULT)
        refit.options.share = SNUG_SHARE_INPLACE;
    snug_deadline_start(&refit.deadline, options);
    TRY(snug_require_room_for_each(graph,
                                   &(snug_options){.capacity = snug_usable_capacity(options),
                                                   .reserve = SNUG_UNSET,
                                                   .share = refit.options.share,
                                                   .allocator = options->allocator},
                                   err));
    snug_status status = plan_once(graph, runtime, *options, &refit.deadline, plan, err);
    if (status == SNUG_OK) { /* The summary plans other batches with these. */
        (*plan)->account.options.recompute = true;
        (*plan)->account.options.effort = options->effort;
    }
    if ((status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET) || (*plan)->account.frozen)
        return status;
    uint64_t without = (*plan)->info.needed;
    refit.best = *plan;
    refit.best->info.needed -= MIN(scratch, without);
    status = refit_plan(&refit, options->seconds);
    if (status == SNUG_OK)
        status = snug_mark_support(&refit.pool, graph, refit.best);
    snug_rerun_portfolio_free(&refit.portfolio);
    snug_pool_free(&refit.pool);
    *plan = refit.best;
    TRY(snug_hand_out(status, plan));
    refit.best->account.without_reruns = without;
    refit.best->account.interrupted = refit.deadline.cancelled;
    snug_plan_seal(refit.best, options, refit.best->info.needed + MIN(scratch, without), 0);
    status = snug_judge_fit(options, refit.best->info.needed, 0, err);
    if (status != SNUG_OK && graph->regions.count > 1)
        snug_error_prefix(err, "with no reruns of or in calls, loops and branches, ");
    return status;
}
