/* A lower peak does not always pack smaller, so several orders and choices of sharing are packed,
 * and the smallest plan is kept. */
#include "schedule/order/order.h"
#include "analysis/liveness.h"
#include "base/arith.h"
#include "base/options.h"
#include "check/check.h"
#include "pipeline/passes.h"
#include "pipeline/runtime/baseline.h"

struct contest {
    struct pool pool;
    struct watch watch;
    snug_options options;    /* With counted work, and nothing left to a default. */
    const snug_graph *graph; /* The job's, without its promises. */
    struct job job, best_job;
    snug_plan *best, *own;
    uint64_t best_floor;  /* The peak of the best plan's order, with all sharing taken. */
    uint64_t order_bound; /* On every order. */
    bool contested_ties;  /* Of the plan that gave the floor; fewer ties may have won since. */
    bool own_is_unsound, own_shares_more;
};

snug_status snug_hand_out(snug_status status, snug_plan **plan)
{
    if (status != SNUG_OK && status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET) {
        snug_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static bool is_smaller(const snug_plan *a, const snug_plan *b)
{
    if (a->info.needed != b->info.needed || is_unpacked(a))
        return a->info.needed < b->info.needed;
    return a->memories.at[0].size < b->memories.at[0].size;
}

static bool fits(const struct contest *contest)
{
    return contest->best && contest->options.capacity != SNUG_UNSET &&
           contest->best->info.needed <= snug_usable_capacity(&contest->options);
}

static bool is_over(struct contest *contest)
{
    return contest->best && (fits(contest) || snug_watch_expired(&contest->watch));
}

/* `info` receives the candidate's. */
static snug_status enter(struct contest *contest, struct job job, bool wins_ties,
                         snug_plan_info *info)
{
    snug_plan *plan;
    snug_status status = snug_run_job(job, &plan);
    /* Pins and required sharing may hold in some orders only. */
    if (status == SNUG_BAD_INPUT && (job.orders || contest->best)) {
        *info = (snug_plan_info){.needed = SNUG_UNSET, .lower_bound = SNUG_UNSET};
        return SNUG_OK;
    }
    TRY(status);
    *info = plan->info;
    if (contest->best &&
        (wins_ties ? is_smaller(contest->best, plan) : !is_smaller(plan, contest->best))) {
        snug_plan_destroy(plan);
        return SNUG_OK;
    }
    snug_plan_destroy(contest->best);
    contest->best = plan;
    contest->best_job = job;
    return SNUG_OK;
}

/* A greedy pass first tells whether the candidate can win at all. */
static snug_status try_candidate(struct contest *contest, struct job job, uint32_t effort,
                                 bool wins_ties, snug_plan_info *info)
{
    snug_options options = contest->options;
    job.options = &options;
    options.effort = contest->best ? 0 : effort;
    TRY(enter(contest, job, wins_ties, info));
    if (!contest->best || options.effort == effort || info->needed == info->lower_bound ||
        info->lower_bound >= contest->best->info.needed + wins_ties || fits(contest))
        return SNUG_OK;
    options.effort = effort;
    return enter(contest, job, wins_ties, info);
}

static uint64_t largest_buffer(const snug_plan *plan)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < plan->buffers.count; i++)
        largest = MAX(largest, plan->memories.count > 1 ? 0 : plan->buffers.at[i].size);
    return largest;
}

static snug_status try_order(struct contest *contest, const struct ids *orders, bool wins_ties)
{
    struct job job = contest->job;
    snug_plan_info info;
    job.orders = orders;
    TRY(try_candidate(contest, job, contest->options.effort, wins_ties, &info));
    if (!contest->best || contest->best_job.orders != orders)
        return SNUG_OK;
    const struct account *account = &contest->best->account;
    contest->contested_ties = account->contested_ties;
    contest->best_floor = account->skipped_ties ? largest_buffer(contest->best)
                          : account->chose_ties ? info.peak
                                                : info.lower_bound;
    return SNUG_OK;
}

/* Taking every tie gives the lowest peak, but can make shapes that pack badly. */
static snug_status try_fewer_ties(struct contest *contest)
{
    struct job job = contest->best_job;
    uint32_t effort = contest->options.effort;
    uint64_t variants = MIN((uint64_t)2 * effort * effort,
                            ((uint64_t)64 << 2 * effort) / (ops_without_views(job.graph) + 1) + 1);
    if (contest->options.algorithm != SNUG_ALGORITHM_AUTO || !contest->best->account.chose_ties ||
        contest->best->account.skipped_ties)
        return SNUG_OK;
    for (uint32_t i = 0;
         i < variants && contest->best->info.needed > contest->best_floor && !is_over(contest);
         i++) {
        snug_plan_info info;
        bool *ties_at;
        /* The last unit of alignment is seldom there to be had, and is not worth the random
         * choices. */
        if (i >= SET_CHOICES &&
            contest->best->info.needed - contest->best_floor <= contest->best->account.alignment)
            break;
        NEW(&contest->pool, ties_at, job.graph->ops.count);
        TRY(snug_vary_ties(&contest->pool, job.graph, contest->best, contest->best_floor, i,
                           contest->best_job.ties_at, ties_at));
        job.ties_at = ties_at;
        job.max_extent = contest->best_floor + job.graph->fixed_bytes;
        TRY(try_candidate(contest, job, effort - MIN(effort - 1, i < SET_CHOICES ? 2 : 3), false,
                          &info));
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

static snug_status find_orders(struct contest *contest, double seconds, struct ordering *ordering)
{
    const struct consumer *consumer = contest->job.consumer;
    snug_options options = contest->options;
    uint64_t *scratch;
    NEW(&contest->pool, scratch, contest->job.graph->ops.count);
    for (size_t i = 0; consumer && i < consumer->scratch_count; i++)
        scratch[consumer->scratch[i].op] += consumer->scratch[i].bytes;
    contest->watch.deadline = options.seconds = seconds / 2; /* The rest is for packing. */
    TRY(snug_order(&contest->pool,
                   &(struct order_request){contest->job.graph, &options, scratch, &contest->watch},
                   ordering));
    contest->watch.deadline = seconds;
    contest->order_bound = ordering->lower_bound;
    return SNUG_OK;
}

/* The given order stays unless another gains something. */
static snug_status try_orders(struct contest *contest, double seconds)
{
    const snug_graph *graph = contest->job.graph;
    bool given_first = contest->options.keep_order || contest->options.capacity != SNUG_UNSET;
    struct ordering ordering;
    snug_status status = given_first ? try_order(contest, NULL, true) : SNUG_OK;
    if (status == SNUG_BAD_INPUT && !contest->options.keep_order)
        given_first = false; /* Pins and required sharing may hold in another order. */
    else
        TRY(status);
    if (given_first && contest->options.keep_order)
        return try_fewer_ties(contest);
    if (is_over(contest))
        return SNUG_OK;
    TRY(find_orders(contest, seconds, &ordering));
    if (!same_orders(graph, ordering.familiar, NULL))
        TRY(try_order(contest, ordering.familiar, false));
    if (!same_orders(graph, ordering.best, ordering.familiar) && !is_over(contest) &&
        (!contest->best || contest->best->info.needed > ordering.peak))
        TRY(try_order(contest, ordering.best, false));
    if (!given_first)
        TRY(try_order(contest, NULL, true));
    return try_fewer_ties(contest);
}

static snug_status spend_time(struct contest *contest, double seconds)
{
    snug_options options = contest->options;
    struct job job = contest->best_job;
    snug_plan_info info = contest->best->info;
    options.seconds = seconds;
    job.options = &options;
    return info.needed == info.lower_bound || is_over(contest) ? SNUG_OK
                                                               : enter(contest, job, true, &info);
}

static snug_status check_own(struct contest *contest)
{
    const struct job *job = &contest->job;
    snug_options any_sharing = contest->options;
    TRY(snug_own_plan(contest->graph, job->consumer, &contest->options, &contest->own, job->err));
    if (job->consumer->frozen)
        any_sharing.share = SNUG_SHARE_DEFAULT;
    snug_status status = snug_verify_plan(contest->graph, contest->own, &any_sharing, job->err);
    if (status != SNUG_FAULT)
        return status;
    if (job->consumer->frozen) {
        snug_error_prefix(job->err, "the model's own plan cannot be changed, and fails here: ");
        return SNUG_BAD_INPUT;
    }
    any_sharing.share = SNUG_SHARE_DEFAULT;
    any_sharing.alignment = 1;
    any_sharing.keep_inputs = false;
    status = snug_verify_plan(contest->graph, contest->own, &any_sharing, job->err);
    contest->own_is_unsound = true;
    contest->own_shares_more = status == SNUG_OK;
    return status == SNUG_FAULT ? SNUG_OK : status;
}

static snug_status keep_frozen(struct contest *contest)
{
    contest->best = contest->own;
    contest->own = NULL;
    contest->best->account.frozen = true;
    contest->best_floor = contest->best->info.needed;
    return snug_find_layout_peak(&contest->pool, contest->graph, contest->job.consumer,
                                 contest->best);
}

static snug_status choose_drop_in(struct contest *contest)
{
    bool was_reordered = contest->best->account.is_reordered;
    struct finalists finalists = {contest->graph, contest->best_job, contest->best, NULL};
    finalists.job.options = &contest->options;
    if (!contest->own_is_unsound && contest->own->account.layout == LAYOUT_OWN) {
        finalists.own = contest->own;
        contest->own = NULL;
    }
    TRY(snug_choose_drop_in(&finalists, &contest->best));
    if (contest->best->account.is_reordered != was_reordered)
        contest->best_floor = MAX(contest->order_bound, largest_buffer(contest->best));
    return SNUG_OK;
}

static snug_status conclude(struct contest *contest, const snug_options *options)
{
    uint64_t own_need = contest->own ? contest->own->info.needed : SNUG_UNSET;
    if (contest->own)
        TRY(contest->best ? choose_drop_in(contest) : keep_frozen(contest));
    snug_plan *plan = contest->best;
    struct account *account = &plan->account;
    account->own_need = own_need;
    account->own_is_unsound = contest->own_is_unsound;
    account->own_shares_more = contest->own_shares_more;
    account->interrupted = contest->watch.cancelled;
    account->packing_bound = plan->info.lower_bound;
    account->order_floor = MIN(contest->best_floor, plan->info.needed);
    account->has_order_bound = contest->order_bound > 0;
    account->contested_ties = contest->contested_ties;
    bool is_only_order =
        (contest->options.keep_order && !account->contested_ties) || account->frozen;
    snug_plan_seal(plan, options, plan->info.needed,
                   is_only_order ? contest->best_floor
                                 : MAX(contest->order_bound, largest_buffer(plan)));
    return snug_mark_support(&contest->pool, contest->job.graph, plan);
}

static snug_status run_contest(struct contest *contest, const snug_options *options)
{
    const struct consumer *consumer = contest->job.consumer;
    TRY(snug_promised_graph(&contest->pool, contest->graph, consumer, &contest->job.graph));
    if (consumer)
        TRY(check_own(contest));
    if (!consumer || !consumer->frozen) {
        TRY(try_orders(contest, options->seconds));
        if (options->seconds > 0)
            TRY(spend_time(contest, options->seconds));
    }
    return conclude(contest, options);
}

snug_status snug_plan_as_stated(const snug_graph *graph, const struct consumer *consumer,
                                const snug_options *options, snug_plan **plan, snug_error *err)
{
    *plan = NULL;
    if (options->recompute && options->algorithm != SNUG_ALGORITHM_AUTO)
        return BAD_INPUT(err, "recomputation takes no classic algorithm");
    if (options->recompute && options->target)
        return snug_plan_tiered_reruns(graph, options, plan, err);
    if (options->recompute && options->capacity == SNUG_UNSET)
        return BAD_INPUT(err, "recomputation needs a capacity to fit");
    if (options->recompute)
        return snug_plan_reruns(graph, consumer, options, plan, err);
    if (options->target)
        return snug_plan_tiers(graph, (struct tier_request){0}, options, plan, err);
    struct contest contest = {
        .pool = snug_pool(options->allocator), .options = *options, .graph = graph};
    contest.job = (struct job){.consumer = consumer, .watch = &contest.watch, .err = err};
    contest.options.seconds = 0;
    contest.options.effort = MAX(options->effort, options->seconds > 0);
    contest.options.keep_order |= options->algorithm != SNUG_ALGORITHM_AUTO || has_one_order(graph);
    if (options->share == SNUG_SHARE_DEFAULT)
        contest.options.share = SNUG_SHARE_INPLACE;
    if (options->algorithm == SNUG_ALGORITHM_NO_REUSE)
        contest.options.share = SNUG_SHARE_NONE;
    snug_watch_start(&contest.watch, options);
    snug_status status = run_contest(&contest, options);
    snug_plan_destroy(contest.own);
    snug_pool_free(&contest.pool);
    *plan = contest.best;
    TRY(snug_hand_out(status, plan));
    return snug_judge_fit(options, (*plan)->info.needed, (*plan)->info.lower_bound, err);
}

snug_status snug_plan_for(const snug_graph *graph, const struct consumer *consumer,
                          const snug_options *options, snug_plan **plan, snug_error *err)
{
    *plan = NULL;
    if (options->live_bytes)
        return snug_plan_live_bytes(graph, consumer, options, plan, err);
    return consumer || options->target ? snug_plan_as_stated(graph, consumer, options, plan, err)
                                       : snug_plan_views(graph, options, plan, err);
}

static snug_status plan_graph(const snug_graph *graph, const snug_options *given, snug_plan **plan,
                              snug_error *err)
{
    snug_options options;
    *plan = NULL;
    TRY(snug_take_options(&options, given, err));
    TRY(snug_require_finished(graph, err));
    return snug_plan_for(graph, NULL, &options, plan, err);
}

snug_status snug_plan_graph(const snug_graph *graph, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    REFUSE_NULL(plan, err);
    snug_error own = {0};
    snug_status status = plan_graph(graph, options, plan, &own);
    if (*plan)
        snug_conclude(status, &own, &(*plan)->outcome);
    return snug_conclude(status, &own, err);
}
