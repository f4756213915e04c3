/* Planning with recomputation. The search counts live bytes and the packer has the last word, so
 * the search's ceiling is moved until the two agree. */
#include "analysis/liveness.h"
#include "base/dump.h"
#include "base/options.h"
#include "base/techniques.h"
#include "pipeline/passes.h"
#include "pipeline/runtime/baseline.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"
#include "schedule/recompute/portfolio.h"
#include "schedule/recompute/starts.h"

struct phase {
    uint64_t ticks, later_ticks; /* For the first round, and for each of the others. */
    uint64_t slack;              /* A miss that is near enough to end it. */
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
    struct phase phase;
    struct best best;
    id_vec best_runs;      /* Its sequence, once it has come from a search. */
    bool has_inner_reruns; /* The search starts from a plan with reruns in its called regions. */
    double inner_cost;
    snug_plan *shrunk; /* That plan. */
    snug_error *err;
};

static snug_status keep_if_best(struct refit *refit, snug_plan *plan,
                                const struct rerun_record *record)
{
    struct rank rank =
        rank_of(plan->info.needed, refit->usable, MAX(record->cost, 0) + refit->inner_cost);
    if (!snug_keep_best(&refit->best, plan, rank))
        return SNUG_OK;
    refit->best_runs.count = 0;
    FOR_EACH (const uint32_t, op, record->order)
        PUSH(&refit->pool, refit->best_runs, *op);
    return SNUG_OK;
}

/* `info` receives the plan's; it is left alone if pins or required sharing rule the order out. */
static snug_status pack_order(struct refit *refit, const struct rerun_searcher *state,
                              snug_plan_info *info)
{
    snug_options options = refit->options;
    snug_plan *plan;
    /* With no reruns, the model's own runtime can follow the plan, and tells what it needs. */
    const struct runtime_model *runtime =
        refit->has_inner_reruns ||
                state->found.order.count > given_order(&refit->portfolio.problem).count
            ? NULL
            : refit->runtime;
    uint64_t scratch = runtime ? refit->scratch : 0;
    options.capacity += scratch;
    options.effort -= options.effort > FULL_PACKING_EFFORT;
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
    if (plan->account.runs.breaks_on)
        snug_plan_destroy(plan);
    else
        TRY(keep_if_best(refit, plan, &state->found));
    return SNUG_OK;
}

static bool fits(const struct refit *refit)
{
    return refit->best.plan->info.needed <= refit->usable;
}

static bool may_gain(struct refit *refit)
{
    return (!fits(refit) || refit->best.plan->info.rerun_count) &&
           !snug_deadline_passed(&refit->deadline);
}

/* Searches under the ceiling and packs the result. Later rounds are short, at a low temperature. */
static snug_status run_round(void *context, struct round *round)
{
    struct refit *refit = context;
    struct rerun_portfolio *portfolio = &refit->portfolio;
    snug_plan_info info = {.needed = SNUG_UNSET, .peak = refit->usable}, other = info;
    portfolio->goal = (struct rerun_goal){
        round->ceiling, round->number ? refit->phase.later_ticks : refit->phase.ticks,
        round->number ? REPAIR_HEAT : FIRST_HEAT};
    TRY(snug_rerun_portfolio_search(portfolio, refit->options.threads, &refit->deadline));
    const struct rerun_searcher *leader = portfolio->ranking[0];
    TRY(pack_order(refit, leader, &info));
    if (info.needed > refit->usable)
        TRY(pack_order(refit, portfolio->ranking[1], &other));
    snug_dump(&refit->options, PASS_RECOMPUTE,
              "packed a round: ceiling=%" PRId64 " reruns=%zu added_flops=%g needed=%" PRIu64,
              round->ceiling, info.rerun_count, info.added_flops, info.needed);
    int64_t usable = (int64_t)MIN(refit->usable, MAX_BYTES);
    int64_t unseen = leader->found.peak +
                     (int64_t)(portfolio->problem.fixed - portfolio->problem.spare) -
                     (int64_t)info.peak;
    refit->unseen = info.needed <= refit->usable && unseen > usable / CLOSE_ENOUGH ? unseen : 0;
    bool is_beaten = fits(refit) && refit->best.rank.cost <= leader->found.cost + refit->inner_cost;
    if (info.needed <= refit->usable || is_beaten || leader->search.ceiling > round->ceiling)
        return SNUG_OK; /* A lower ceiling would gain nothing. */
    round->over = MIN(info.needed, MAX_BYTES) - (uint64_t)usable;
    round->least_step = MAX((int64_t)info.peak - usable, 0);
    round->is_last = round->over <= refit->phase.slack || !may_gain(refit);
    return SNUG_OK;
}

/* Short searches first find about the ceiling that packs, so that the long one is spent there. */
static snug_status search_and_pack(struct refit *refit, double seconds)
{
    uint64_t ticks = snug_rerun_ticks(&refit->portfolio, refit->options.effort);
    struct ceiling_loop loop = {run_round,
                                refit,
                                &refit->deadline,
                                TRIAL_ROUNDS,
                                refit->usable,
                                .is_gradual = true,
                                .ceiling = snug_ceiling_for(&refit->portfolio, refit->usable)};
    refit->phase =
        (struct phase){ticks / TRIAL_WORK, ticks / LATER_TRIAL_WORK, refit->usable / CLOSE_ENOUGH};
    TRY(snug_move_ceiling(&loop));
    loop.ceiling += refit->unseen;
    loop.rounds = CEILING_ROUNDS;
    for (bool goes_on = may_gain(refit); goes_on; goes_on = seconds > 0 && may_gain(refit)) {
        refit->phase = (struct phase){ticks, ticks / REPAIR_WORK, 0};
        TRY(snug_move_ceiling(&loop));
        ticks += ticks < MAX_BYTES / 2 ? ticks : 0;
    }
    return SNUG_OK;
}

/* One searcher comes down from the order as it is, and one up from checkpointing. */
static snug_status search_in_order(struct refit *refit, struct ids order, double seconds)
{
    struct rerun_portfolio *portfolio = &refit->portfolio;
    id_vec runs = {0};
    portfolio->problem.may_reorder = false;
    TRY(snug_rerun_restart(portfolio, 0, order));
    if (portfolio->problem.techniques & CHECKPOINTING) {
        TRY(snug_checkpoint_order(&refit->pool, &portfolio->problem, order,
                                  snug_ceiling_for(portfolio, refit->usable), &runs));
        order = (struct ids){runs.at, runs.count};
    }
    TRY(snug_rerun_restart(portfolio, 1, order));
    return search_and_pack(refit, seconds);
}

/* A search that may reorder can put work off at no cost, and only later pay for it with reruns. So
 * the given order is searched first, just as if it had to be kept, and then that order with nothing
 * held longer than it need be. At last one searcher goes on freely from the best so far, and one
 * from the order that is best without reruns. */
static snug_status refit_main(struct refit *refit, const snug_plan *start, double seconds)
{
    struct rerun_portfolio *portfolio = &refit->portfolio;
    struct ids given = refit->graph->regions.at[SNUG_MAIN_REGION].order;
    id_vec hoisted = {0};
    int64_t freed;
    TRY(snug_rerun_portfolio_open(&refit->pool, refit->graph, SNUG_MAIN_REGION, start,
                                  &refit->options, portfolio));
    TRY(search_in_order(refit, given, refit->options.keep_order ? seconds : 0));
    if (refit->options.keep_order || !may_gain(refit))
        return SNUG_OK;
    TRY(snug_hoist_order(&refit->pool, &portfolio->problem, given, &hoisted, &freed));
    if ((uint64_t)freed > refit->usable / WORTH_HOISTING)
        TRY(search_in_order(refit, (struct ids){hoisted.at, hoisted.count}, 0));
    if (!may_gain(refit))
        return SNUG_OK;
    portfolio->problem.may_reorder = true;
    TRY(snug_rerun_restart(portfolio, 0,
                           refit->best_runs.count
                               ? (struct ids){refit->best_runs.at, refit->best_runs.count}
                               : given));
    TRY(snug_rerun_restart(portfolio, 1, portfolio->planned));
    return search_and_pack(refit, seconds);
}

/* Reruns inside calls cost at every turn of a loop, so the main region is also tried alone. */
static snug_status refit_plan(struct refit *refit, double seconds)
{
    struct plan_request request = {
        .graph = refit->graph, .options = &refit->options, .err = refit->err};
    TRY(snug_shrink_regions(request, refit->best.plan, &refit->deadline, &refit->shrunk));
    TRY(refit_main(refit, refit->best.plan, refit->shrunk ? 0 : seconds));
    if (!refit->shrunk || !may_gain(refit))
        return SNUG_OK;
    snug_rerun_portfolio_free(&refit->portfolio);
    refit->portfolio = (struct rerun_portfolio){0};
    refit->best_runs.count = 0;
    refit->has_inner_reruns = true;
    refit->inner_cost = refit->shrunk->info.added_flops + (double)refit->shrunk->info.rerun_count;
    return refit_main(refit, refit->shrunk, seconds);
}

/* With full effort only if a quick look finds it close. */
static snug_status plan_without_reruns(struct plan_request request, struct deadline *deadline,
                                       snug_plan **plan)
{
    snug_options options = *request.options;
    uint32_t effort = options.effort;
    uint64_t usable = snug_usable_capacity(&options);
    options.recompute = false;
    snug_deadline_nest(deadline, &options);
    options.effort = MIN(effort, QUICK_LOOK_EFFORT);
    snug_status status = snug_run_after(STAGE_RECOMPUTE, with_options(request, &options), plan);
    if (status != SNUG_OUT_OF_BUDGET || options.effort == effort ||
        (*plan)->info.needed - usable > usable / NEAR_MISS)
        return status;
    snug_plan_destroy(*plan);
    options.effort = effort;
    return snug_run_after(STAGE_RECOMPUTE, with_options(request, &options), plan);
}

snug_status snug_add_reruns(struct plan_request request, snug_plan **plan)
{
    const snug_graph *graph = request.graph;
    const snug_options *options = request.options;
    snug_error *err = request.err;
    if (options->capacity == SNUG_UNSET)
        return BAD_INPUT(err, "recomputation needs a capacity to fit");
    struct refit refit = {.pool = snug_pool(options->allocator),
                          .graph = graph,
                          .runtime = request.runtime,
                          .options = *options,
                          .err = err};
    uint64_t scratch = refit.scratch = snug_most_scratch(request.runtime);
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
    snug_status status = plan_without_reruns(request, &refit.deadline, plan);
    if (status == SNUG_OK) { /* The summary plans other batches with these. */
        (*plan)->account.options.recompute = true;
        (*plan)->account.options.effort = options->effort;
    }
    if ((status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET) || (*plan)->account.frozen)
        return status;
    uint64_t without = (*plan)->info.needed;
    (*plan)->info.needed -= MIN(scratch, without);
    snug_keep_best(&refit.best, *plan, rank_of((*plan)->info.needed, refit.usable, 0));
    status = refit_plan(&refit, options->seconds);
    if (status == SNUG_OK)
        status = snug_mark_support(&refit.pool, graph, refit.best.plan);
    snug_rerun_portfolio_free(&refit.portfolio);
    snug_plan_destroy(refit.shrunk);
    snug_pool_free(&refit.pool);
    *plan = refit.best.plan;
    TRY(snug_hand_out(status, plan));
    refit.best.plan->account.without_reruns = without;
    refit.best.plan->account.interrupted = refit.deadline.cancelled;
    snug_plan_seal(refit.best.plan, options, refit.best.plan->info.needed + MIN(scratch, without),
                   0);
    status = snug_judge_fit(options, refit.best.plan->info.needed, 0, err);
    if (status != SNUG_OK && graph->regions.count > 1)
        snug_error_prefix(err, "with no reruns of whole calls, loops and branches, ");
    return status;
}
