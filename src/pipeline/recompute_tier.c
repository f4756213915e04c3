/* Recomputation for a target: each order with reruns goes to tier assignment.
 *
 * The ceiling bounds the live bytes of all memories together. A high one needs few reruns, but
 * fills fast memory with tensors that only wait there. A low one leaves fast memory free to speed
 * operators up. So short searches first scan the ceilings from the top, and the long search is
 * spent on the one that gave the fastest fit. */
#include "base/dump.h"
#include "base/options.h"
#include "ir/target/target.h"
#include "pipeline/pipeline.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"
#include "schedule/recompute/portfolio.h"

enum {
    MAX_EFFORT = 9
};

/* What the two stages aim at. */
struct limits {
    int64_t ceiling;
    uint64_t headroom; /* As in a request. */
};

struct timed_refit {
    struct pool pool;
    const snug_graph *graph;
    snug_options options; /* With counted work; they stop when the deadline expires. */
    struct deadline deadline;
    struct rerun_portfolio reruns;
    uint64_t home, total; /* Capacities. */
    struct limits limits, best_limits;
    int64_t top, bottom; /* The ceilings for the room in all memories, and at home. */
    uint32_t effort;
    struct best best;
    snug_error *err;
};

static bool fits(const struct timed_refit *refit)
{
    return refit->best.plan->info.needed <= refit->home;
}

/* Takes the plan over. */
static void keep_best(struct timed_refit *refit, snug_plan *plan)
{
    struct rank rank = rank_of(plan->info.needed, refit->home, plan->timing.seconds);
    rank.has_reruns = plan->info.rerun_count;
    if (snug_keep_best(&refit->best, plan, rank))
        refit->best_limits = refit->limits;
}

static snug_status run_later_stages(const struct timed_refit *refit, const snug_options *options,
                                    const struct ids *orders, snug_plan **plan)
{
    struct plan_request request = {refit->graph, NULL,   options,
                                   refit->err,   orders, orders ? refit->limits.headroom : 0};
    return snug_run_after(STAGE_RECOMPUTE, request, plan);
}

/* `plan` is NULL if pins, required sharing or the target's rules rule the order out. */
static snug_status assign_tiers(struct timed_refit *refit, const struct rerun_searcher *searcher,
                                uint32_t effort, snug_plan **plan)
{
    snug_options options = refit->options;
    options.effort = effort;
    snug_status status =
        run_later_stages(refit, &options, snug_rerun_orders(&refit->reruns, searcher), plan);
    return status == SNUG_BAD_INPUT || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET
               ? SNUG_OK
               : status;
}

/* Runs both stages once. With no plan to measure, the miss counts as one byte. */
static snug_status run_stages(struct timed_refit *refit, struct rerun_goal goal, uint32_t effort,
                              struct round *round)
{
    struct rerun_portfolio *reruns = &refit->reruns;
    struct limits *limits = &refit->limits;
    snug_plan *plan = NULL;
    reruns->goal = goal;
    limits->ceiling = round->ceiling;
    TRY(snug_rerun_portfolio_search(reruns, refit->options.threads, &refit->deadline));
    for (int i = 0; i < RERUN_SEARCHERS && !plan; i++)
        TRY(assign_tiers(refit, reruns->ranking[i], effort, &plan));
    round->is_last = reruns->ranking[0]->search.ceiling > goal.ceiling;
    round->over = plan ? plan->info.needed - MIN(refit->home, plan->info.needed) : 1;
    snug_dump(&refit->options, PASS_RECOMPUTE,
              "placed a round: ceiling=%" PRId64 " headroom=%" PRIu64 " over=%" PRIu64,
              round->ceiling, limits->headroom, round->over);
    if (plan)
        keep_best(refit, plan);
    /* A near miss comes of gaps in home's packing, which live bytes do not show. */
    uint64_t most = refit->home / LONGEST_STEP;
    limits->headroom = MIN(limits->headroom + MIN(round->over, most / HEADROOM_STEP), most);
    return SNUG_OK;
}

/* The recomputation stage does not count the constants, which may lie at home. */
static int64_t ceiling_for(const struct timed_refit *refit, uint64_t capacity)
{
    int64_t ceiling = snug_ceiling_for(&refit->reruns, capacity);
    FOR_EACH (const snug_buffer, buffer, refit->best.plan->buffers)
        if (is_constant(refit->graph, buffer->tensor) && !buffer->is_copy &&
            tier_of(refit->graph, buffer->memory) == HOME)
            ceiling -= (int64_t)buffer->size;
    return ceiling;
}

/* Below the room at home, the steps double until something fits. */
static snug_status scan_round(void *context, struct round *round)
{
    struct timed_refit *refit = context;
    struct rerun_goal goal = {round->ceiling,
                              snug_rerun_ticks(&refit->reruns, refit->effort) / REPAIR_WORK,
                              round->number ? SCAN_HEAT : FIRST_HEAT};
    bool is_low = round->ceiling <= refit->bottom;
    TRY(run_stages(refit, goal, MIN(refit->effort, SCAN_EFFORT), round));
    round->is_last |= fits(refit) && (is_low || !refit->best.plan->info.rerun_count);
    round->least_step =
        1 + (is_low ? (int64_t)(refit->home >> (LEAST_SCAN_STEP_BITS - round->number))
                    : (refit->top - refit->bottom) / SCAN_STEPS);
    return SNUG_OK;
}

/* Rounds after the first are short, at a low temperature. */
static snug_status final_round(void *context, struct round *round)
{
    struct timed_refit *refit = context;
    uint64_t ticks = snug_rerun_ticks(&refit->reruns, refit->effort);
    struct rerun_goal goal = {round->ceiling, round->number ? ticks / REPAIR_WORK : ticks,
                              round->number ? REPAIR_HEAT : FIRST_HEAT};
    TRY(run_stages(refit, goal, refit->effort, round));
    if (round->over)
        round->least_step = (int64_t)(refit->home >> (LEAST_FINAL_STEP_BITS - round->number)) + 1;
    return SNUG_OK;
}

static snug_status move_ceiling(struct timed_refit *refit, bool is_scan)
{
    refit->limits = refit->best_limits;
    if (snug_deadline_passed(&refit->deadline))
        return SNUG_OK;
    return snug_move_ceiling(
        &(struct ceiling_loop){is_scan ? scan_round : final_round, refit, &refit->deadline,
                               is_scan ? CEILING_ROUNDS : FINAL_ROUNDS, refit->home,
                               .is_gradual = true, .ceiling = refit->limits.ceiling});
}

/* Against the clock, the effort rises for as long as there is time. */
static snug_status add_reruns(struct timed_refit *refit)
{
    snug_options options = refit->options;
    refit->effort = options.effort;
    options.alignment = lcm(options.alignment, options.target->tiers.at[HOME].alignment);
    TRY(snug_rerun_portfolio_open(&refit->pool, refit->graph, SNUG_MAIN_REGION, refit->best.plan,
                                  &options, &refit->reruns));
    refit->top = MIN(ceiling_for(refit, refit->total),
                     refit->reruns.searchers[RERUN_SEARCHERS - 1].search.ceiling);
    refit->bottom = ceiling_for(refit, refit->home);
    refit->best_limits.ceiling = refit->top;
    TRY(move_ceiling(refit, true));
    do {
        TRY(move_ceiling(refit, false));
        refit->effort += refit->effort < MAX_EFFORT;
    } while (refit->deadline.limit > 0 && !snug_deadline_passed(&refit->deadline));
    return SNUG_OK;
}

/* The plan fits with no reruns, so tier assignment gets all the time that is left. */
static snug_status spend_time(struct timed_refit *refit, snug_options options)
{
    snug_plan *plan;
    options.seconds -= snug_deadline_elapsed(&refit->deadline);
    if (options.seconds <= 0 || refit->deadline.cancelled)
        return SNUG_OK;
    snug_status status = run_later_stages(refit, &options, NULL, &plan);
    if (!plan)
        return status;
    refit->deadline.cancelled = plan->account.interrupted;
    keep_best(refit, plan);
    return SNUG_OK;
}

/* Of all memories that tensors may be written to. */
static uint64_t total_capacity(const snug_target *target, uint64_t home)
{
    uint64_t total = home;
    for (uint32_t tier = 1; tier < target->tiers.count; tier++)
        if (tier != target->constants_tier)
            total = saturating_add(total, target->tiers.at[tier].capacity);
    return total;
}

/* Fails at once if one operator alone needs more than all memories have. */
static snug_status take_capacities(struct timed_refit *refit)
{
    snug_options options = refit->options;
    snug_graph placed;
    TRY(snug_graph_for_target(refit->graph, options.target, &placed, refit->err));
    refit->home = snug_home_capacity(&options);
    if (refit->home == SNUG_UNSET)
        return BAD_INPUT(refit->err, "recomputation needs a capacity to fit, and '%.200s' has none",
                         options.target->tiers.at[HOME].name);
    options.capacity = refit->total = total_capacity(options.target, refit->home);
    options.reserve = SNUG_UNSET;
    snug_status status = snug_require_room_for_each(refit->graph, &options, refit->err);
    if (status == SNUG_NO_FIT)
        snug_error_prefix(refit->err, "in all memories together, ");
    return status;
}

static snug_status run(struct timed_refit *refit, const snug_options *options)
{
    snug_options first = refit->options;
    TRY(take_capacities(refit));
    first.effort = options->seconds > 0 ? MIN(first.effort, SCAN_EFFORT) : first.effort;
    snug_plan *plan;
    snug_status status = run_later_stages(refit, &first, NULL, &plan);
    if (!plan)
        return status;
    keep_best(refit, plan);
    if (status == SNUG_NO_FIT) /* Its proofs hold with reruns too. */
        return SNUG_OK;
    if (fits(refit))
        return spend_time(refit, *options);
    uint64_t needed = refit->best.plan->info.needed;
    double least_seconds = refit->best.plan->timing.lower_bound;
    TRY(add_reruns(refit));
    plan = refit->best.plan;
    plan->account.without_reruns = needed;
    /* Its own bound holds only for the reruns that it has. */
    plan->timing.lower_bound = MIN(least_seconds, plan->timing.seconds);
    return SNUG_OK;
}

snug_status snug_add_timed_reruns(struct plan_request request, snug_plan **plan)
{
    const snug_options *options = request.options;
    struct timed_refit refit = {.pool = snug_pool(options->allocator),
                                .graph = request.graph,
                                .options = *options,
                                .err = request.err};
    if (options->share == SNUG_SHARE_DEFAULT)
        refit.options.share = SNUG_SHARE_INPLACE;
    snug_deadline_start(&refit.deadline, options);
    snug_deadline_nest(&refit.deadline, &refit.options);
    snug_status status = run(&refit, options);
    snug_rerun_portfolio_free(&refit.reruns);
    snug_pool_free(&refit.pool);
    *plan = status == SNUG_OK ? refit.best.plan : NULL;
    if (status != SNUG_OK) {
        snug_plan_destroy(refit.best.plan);
        return status;
    }
    (*plan)->account.interrupted = refit.deadline.cancelled;
    snug_plan_seal(*plan, options, (*plan)->info.needed, (*plan)->info.lower_bound);
    return snug_judge_home(*plan, request.err);
}
