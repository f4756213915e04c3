/* A lower peak does not always pack smaller, so several orders and choices of sharing are packed,
 * and the smallest plan is kept. */
#include "schedule/order/order.h"
#include "analysis/liveness.h"
#include "base/arith.h"
#include "base/options.h"
#include "base/techniques.h"
#include "check/check.h"
#include "pipeline/passes.h"
#include "pipeline/runtime/baseline.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"

struct order_portfolio {
    struct pool pool;
    struct deadline deadline;
    snug_options options;    /* With counted work, and nothing left to a default. */
    const snug_graph *graph; /* The job's, without its promises. */
    struct job job, best_job;
    struct best best;
    snug_plan *own;       /* What the runtime makes of the model as given. */
    uint64_t best_floor;  /* The peak of the best plan's order, with all sharing taken. */
    uint64_t order_bound; /* On every order. */
    bool contested_ties;  /* Of the plan that gave the floor; fewer aliases may have won since. */
    bool own_is_unsound, own_shares_more;
};

/* Of two that need the same with a runtime's scratch, the one with the smaller arena is better. */
static struct rank rank_by_size(const snug_plan *plan)
{
    return rank_of(plan->info.needed, 0, is_unpacked(plan) ? 0 : (double)plan->memories.at[0].size);
}

static bool fits(const struct order_portfolio *portfolio)
{
    return portfolio->best.plan && portfolio->options.capacity != SNUG_UNSET &&
           portfolio->best.plan->info.needed <= snug_usable_capacity(&portfolio->options);
}

static bool is_over(struct order_portfolio *portfolio)
{
    return portfolio->best.plan && (fits(portfolio) || snug_deadline_passed(&portfolio->deadline));
}

/* `info` receives the candidate's. */
static snug_status run_candidate(struct order_portfolio *portfolio, struct job job,
                                 bool wins_if_equal, snug_plan_info *info)
{
    snug_plan *plan;
    snug_status status = snug_run_job(job, &plan);
    /* Pins and required sharing may hold in some orders only. */
    if (status == SNUG_BAD_INPUT && (job.orders || portfolio->best.plan)) {
        *info = (snug_plan_info){.needed = SNUG_UNSET, .lower_bound = SNUG_UNSET};
        return SNUG_OK;
    }
    TRY(status);
    *info = plan->info;
    if ((wins_if_equal ? snug_keep_unless_worse : snug_keep_best)(&portfolio->best, plan,
                                                                  rank_by_size(plan)))
        portfolio->best_job = job;
    return SNUG_OK;
}

/* A greedy pass first tells whether the candidate can win at all. */
static snug_status try_candidate(struct order_portfolio *portfolio, struct job job, uint32_t effort,
                                 bool wins_if_equal, snug_plan_info *info)
{
    snug_options options = portfolio->options;
    job.options = &options;
    options.effort = portfolio->best.plan ? 0 : effort;
    TRY(run_candidate(portfolio, job, wins_if_equal, info));
    if (!portfolio->best.plan || options.effort == effort || info->needed == info->lower_bound ||
        info->lower_bound >= portfolio->best.plan->info.needed + wins_if_equal || fits(portfolio))
        return SNUG_OK;
    options.effort = effort;
    return run_candidate(portfolio, job, wins_if_equal, info);
}

static uint64_t largest_buffer(const snug_plan *plan)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < plan->buffers.count; i++)
        largest = MAX(largest, plan->memories.count > 1 ? 0 : plan->buffers.at[i].size);
    return largest;
}

static snug_status try_order(struct order_portfolio *portfolio, const struct ids *orders,
                             bool wins_if_equal)
{
    struct job job = portfolio->job;
    snug_plan_info info;
    job.orders = orders;
    TRY(try_candidate(portfolio, job, portfolio->options.effort, wins_if_equal, &info));
    if (!portfolio->best.plan || portfolio->best_job.orders != orders)
        return SNUG_OK;
    const struct account *account = &portfolio->best.plan->account;
    portfolio->contested_ties = account->contested_ties;
    portfolio->best_floor = account->skipped_ties ? largest_buffer(portfolio->best.plan)
                            : account->chose_ties ? info.peak
                                                  : info.lower_bound;
    return SNUG_OK;
}

/* A huge graph is not packed again for its last percent. The last unit of alignment is seldom there
 * to be had, and is not worth the random variants. */
static bool is_worth_varying(const struct order_portfolio *portfolio, uint32_t variant)
{
    const snug_plan *best = portfolio->best.plan;
    uint64_t negligible = variant < FIXED_TIE_VARIANTS ? 0 : best->account.alignment;
    if (portfolio->job.graph->ops.count > MANY_OPS && portfolio->options.effort <= DEFAULT_EFFORT)
        negligible = MAX(negligible, portfolio->best_floor / CLOSE_ENOUGH);
    return best->info.needed > portfolio->best_floor + negligible;
}

/* Taking every alias gives the lowest peak, but can make shapes that pack badly. */
static snug_status try_fewer_ties(struct order_portfolio *portfolio)
{
    struct job job = portfolio->best_job;
    uint32_t effort = portfolio->options.effort;
    uint64_t variants =
        MIN((uint64_t)2 * effort * effort,
            ((uint64_t)TIE_VARIANT_OPS << 2 * effort) / (ops_without_views(job.graph) + 1) + 1);
    if (portfolio->options.algorithm != SNUG_ALGORITHM_AUTO ||
        !(snug_techniques(&portfolio->options) & FEWER_TIES) ||
        !portfolio->best.plan->account.chose_ties || portfolio->best.plan->account.skipped_ties)
        return SNUG_OK;
    for (uint32_t i = 0; i < variants && is_worth_varying(portfolio, i) && !is_over(portfolio);
         i++) {
        snug_plan_info info;
        bool *ties_at;
        NEW(&portfolio->pool, ties_at, job.graph->ops.count);
        TRY(snug_vary_ties(&portfolio->pool, job.graph, portfolio->best.plan, portfolio->best_floor,
                           i, portfolio->best_job.ties_at, ties_at));
        job.ties_at = ties_at;
        job.max_extent = portfolio->best_floor + job.graph->fixed_bytes;
        TRY(try_candidate(portfolio, job,
                          effort - MIN(effort - 1, i < FIXED_TIE_VARIANTS ? FIXED_TIES_DISCOUNT
                                                                          : RANDOM_TIES_DISCOUNT),
                          false, &info));
    }
    return SNUG_OK;
}

static bool has_one_order(const snug_graph *graph)
{
    for (size_t r = 0; r < graph->regions.count; r++) {
        struct ids order = graph->regions.at[r].order;
        for (size_t i = 1; i < order.count; i++) {
            struct ids before = graph->ops.at[order.at[i]].predecessors;
            while (before.count && before.at[before.count - 1] != order.at[i - 1])
                before.count--;
            if (!before.count)
                return false;
        }
    }
    return true;
}

static bool same_orders(const snug_graph *graph, const struct ids *a, const struct ids *b)
{
    for (size_t r = 0; r < graph->regions.count; r++)
        if (memcmp(a[r].at, b ? b[r].at : graph->regions.at[r].order.at,
                   a[r].count * sizeof *a[r].at) != 0)
            return false;
    return true;
}

static snug_status find_orders(struct order_portfolio *portfolio, double seconds,
                               struct ordering *ordering)
{
    const struct runtime_model *runtime = portfolio->job.runtime;
    snug_options options = portfolio->options;
    uint64_t *scratch;
    NEW(&portfolio->pool, scratch, portfolio->job.graph->ops.count);
    for (size_t i = 0; runtime && i < runtime->scratch_count; i++)
        scratch[runtime->scratch[i].op] += runtime->scratch[i].bytes;
    portfolio->deadline.limit = options.seconds = seconds / 2; /* The rest is for packing. */
    TRY(snug_order(
        &portfolio->pool,
        &(struct order_request){portfolio->job.graph, &options, scratch, &portfolio->deadline},
        ordering));
    portfolio->deadline.limit = seconds;
    portfolio->order_bound = ordering->lower_bound;
    return SNUG_OK;
}

/* The given order stays unless another gains something. */
static snug_status try_orders(struct order_portfolio *portfolio, double seconds)
{
    const snug_graph *graph = portfolio->job.graph;
    bool given_first = portfolio->options.keep_order || portfolio->options.capacity != SNUG_UNSET;
    struct ordering ordering;
    snug_status status = given_first ? try_order(portfolio, NULL, true) : SNUG_OK;
    if (status == SNUG_BAD_INPUT && !portfolio->options.keep_order)
        given_first = false; /* Pins and required sharing may hold in another order. */
    else
        TRY(status);
    if (given_first && portfolio->options.keep_order)
        return try_fewer_ties(portfolio);
    if (is_over(portfolio))
        return SNUG_OK;
    TRY(find_orders(portfolio, seconds, &ordering));
    if (!same_orders(graph, ordering.familiar, NULL))
        TRY(try_order(portfolio, ordering.familiar, false));
    if (!same_orders(graph, ordering.best, ordering.familiar) && !is_over(portfolio) &&
        (!portfolio->best.plan ||
         (portfolio->best.plan->info.needed > ordering.peak && graph->ops.count <= MANY_OPS)))
        TRY(try_order(portfolio, ordering.best, false));
    if (!given_first)
        TRY(try_order(portfolio, NULL, true));
    return try_fewer_ties(portfolio);
}

static snug_status spend_time(struct order_portfolio *portfolio, double seconds)
{
    snug_options options = portfolio->options;
    struct job job = portfolio->best_job;
    snug_plan_info info = portfolio->best.plan->info;
    options.seconds = seconds;
    job.options = &options;
    return info.needed == info.lower_bound || is_over(portfolio)
               ? SNUG_OK
               : run_candidate(portfolio, job, true, &info);
}

static snug_status check_own(struct order_portfolio *portfolio)
{
    const struct job *job = &portfolio->job;
    snug_options any_sharing = portfolio->options;
    TRY(snug_own_plan(portfolio->graph, job->runtime, &portfolio->options, &portfolio->own,
                      job->err));
    if (job->runtime->frozen)
        any_sharing.share = SNUG_SHARE_DEFAULT;
    snug_status status = snug_verify_plan(portfolio->graph, portfolio->own, &any_sharing, job->err);
    if (status != SNUG_FAULT)
        return status;
    if (job->runtime->frozen) {
        snug_error_prefix(job->err, "the model's own plan cannot be changed, and fails here: ");
        return SNUG_BAD_INPUT;
    }
    any_sharing.share = SNUG_SHARE_DEFAULT;
    any_sharing.alignment = 1;
    any_sharing.keep_inputs = false;
    status = snug_verify_plan(portfolio->graph, portfolio->own, &any_sharing, job->err);
    portfolio->own_is_unsound = true;
    portfolio->own_shares_more = status == SNUG_OK;
    return status == SNUG_FAULT ? SNUG_OK : status;
}

static snug_status keep_frozen(struct order_portfolio *portfolio)
{
    portfolio->best.plan = portfolio->own;
    portfolio->own = NULL;
    portfolio->best.plan->account.frozen = true;
    portfolio->best_floor = portfolio->best.plan->info.needed;
    return snug_find_layout_peak(&portfolio->pool, portfolio->graph, portfolio->job.runtime,
                                 portfolio->best.plan);
}

static snug_status choose_drop_in(struct order_portfolio *portfolio)
{
    bool was_reordered = portfolio->best.plan->account.is_reordered;
    struct finalists finalists = {portfolio->graph, portfolio->best_job, portfolio->best.plan,
                                  NULL};
    finalists.job.options = &portfolio->options;
    if (!portfolio->own_is_unsound && portfolio->own->account.layout == LAYOUT_OWN) {
        finalists.own = portfolio->own;
        portfolio->own = NULL;
    }
    TRY(snug_choose_drop_in(&finalists, &portfolio->best.plan));
    if (portfolio->best.plan->account.is_reordered != was_reordered)
        portfolio->best_floor = MAX(portfolio->order_bound, largest_buffer(portfolio->best.plan));
    return SNUG_OK;
}

static snug_status conclude(struct order_portfolio *portfolio, const snug_options *options)
{
    uint64_t own_need = portfolio->own ? portfolio->own->info.needed : SNUG_UNSET;
    if (portfolio->own)
        TRY(portfolio->best.plan ? choose_drop_in(portfolio) : keep_frozen(portfolio));
    snug_plan *plan = portfolio->best.plan;
    struct account *account = &plan->account;
    account->own_need = own_need;
    account->own_is_unsound = portfolio->own_is_unsound;
    account->own_shares_more = portfolio->own_shares_more;
    account->interrupted = portfolio->deadline.cancelled;
    account->packing_bound = plan->info.lower_bound;
    account->order_floor = MIN(portfolio->best_floor, plan->info.needed);
    account->has_order_bound = portfolio->order_bound > 0;
    account->contested_ties = portfolio->contested_ties;
    bool is_only_order =
        (portfolio->options.keep_order && !account->contested_ties) || account->frozen;
    snug_plan_seal(plan, options, plan->info.needed,
                   is_only_order ? portfolio->best_floor
                                 : MAX(portfolio->order_bound, largest_buffer(plan)));
    return snug_mark_support(&portfolio->pool, portfolio->job.graph, plan);
}

static snug_status run_portfolio(struct order_portfolio *portfolio, const snug_options *options)
{
    const struct runtime_model *runtime = portfolio->job.runtime;
    TRY(snug_promised_graph(&portfolio->pool, portfolio->graph, runtime, &portfolio->job.graph));
    if (runtime)
        TRY(check_own(portfolio));
    if (!runtime || !runtime->frozen) {
        TRY(try_orders(portfolio, options->seconds));
        if (options->seconds > 0)
            TRY(spend_time(portfolio, options->seconds));
    }
    return conclude(portfolio, options);
}

snug_status snug_choose_order(struct plan_request request, snug_plan **plan)
{
    const snug_graph *graph = request.graph;
    const snug_options *options = request.options;
    struct order_portfolio portfolio = {
        .pool = snug_pool(options->allocator), .options = *options, .graph = graph};
    portfolio.job = (struct job){
        .runtime = request.runtime, .deadline = &portfolio.deadline, .err = request.err};
    portfolio.options.seconds = 0;
    portfolio.options.effort = MAX(options->effort, options->seconds > 0);
    portfolio.options.keep_order |=
        options->algorithm != SNUG_ALGORITHM_AUTO || has_one_order(graph);
    if (options->share == SNUG_SHARE_DEFAULT)
        portfolio.options.share = SNUG_SHARE_INPLACE;
    if (options->algorithm == SNUG_ALGORITHM_NO_REUSE)
        portfolio.options.share = SNUG_SHARE_NONE;
    snug_deadline_start(&portfolio.deadline, options);
    snug_status status = run_portfolio(&portfolio, options);
    snug_plan_destroy(portfolio.own);
    snug_pool_free(&portfolio.pool);
    *plan = portfolio.best.plan;
    TRY(snug_hand_out(status, plan));
    return snug_judge_fit(options, (*plan)->info.needed, (*plan)->info.lower_bound, request.err);
}
