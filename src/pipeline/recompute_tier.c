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

/* The ceiling is for recomputation, and the headroom for tier assignment. */
struct limits {
    int64_t ceiling;
    uint64_t headroom; /* As in struct plan_request. */
};

struct timed_rerun_search {
    struct pool pool;
    const snug_graph *graph;
    snug_options options; /* For nested searches, which stop at `deadline`. */
    struct deadline deadline;
    struct rerun_portfolio reruns;
    uint64_t home, total; /* The capacity of the default memory, and of all memories. */
    struct limits limits, best_limits;
    int64_t top, bottom; /* The ceilings that correspond to `total` and `home`. */
    uint32_t effort;
    struct best best;
    snug_error *err;
};

static bool fits(const struct timed_rerun_search *search)
{
    return search->best.plan->info.needed <= search->home;
}

/* Takes ownership of the plan. */
static void keep_best(struct timed_rerun_search *search, snug_plan *plan)
{
    struct rank rank = rank_of(plan->info.needed, search->home, plan->timing.seconds);
    rank.has_reruns = plan->info.rerun_count;
    if (snug_keep_best(&search->best, plan, rank))
        search->best_limits = search->limits;
}

static snug_status run_later_stages(const struct timed_rerun_search *search,
                                    const snug_options *options, const struct ids *orders,
                                    snug_plan **plan)
{
    struct plan_request request = {search->graph, NULL,   options,
                                   search->err,   orders, orders ? search->limits.headroom : 0};
    return snug_run_after(STAGE_RECOMPUTE, request, plan);
}

/* `plan` is NULL if pins, required sharing or the target's rules rule the order out. */
static snug_status assign_tiers(struct timed_rerun_search *search,
                                const struct rerun_searcher *searcher, uint32_t effort,
                                snug_plan **plan)
{
    snug_options options = search->options;
    options.effort = effort;
    snug_status status =
        run_later_stages(search, &options, snug_rerun_orders(&search->reruns, searcher), plan);
    return status == SNUG_BAD_INPUT || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET
               ? SNUG_OK
               : status;
}

/* Runs both stages once. With no plan to measure, the miss counts as one byte. */
static snug_status run_stages(struct timed_rerun_search *search, struct rerun_goal goal,
                              uint32_t effort, struct round *round)
{
    struct rerun_portfolio *reruns = &search->reruns;
    struct limits *limits = &search->limits;
    snug_plan *plan = NULL;
    reruns->goal = goal;
    limits->ceiling = round->ceiling;
    TRY(snug_rerun_portfolio_search(reruns, search->options.threads, &search->deadline));
    for (int i = 0; i < RERUN_SEARCHERS && !plan; i++)
        TRY(assign_tiers(search, reruns->ranking[i], effort, &plan));
    round->is_last = reruns->ranking[0]->search.ceiling > goal.ceiling;
    round->over = plan ? plan->info.needed - MIN(search->home, plan->info.needed) : 1;
    snug_dump(&search->options, PASS_RECOMPUTE,
              "placed a round: ceiling=%" PRId64 " headroom=%" PRIu64 " over=%" PRIu64,
              round->ceiling, limits->headroom, round->over);
    if (plan)
        keep_best(search, plan);
    /* A near miss is caused by fragmentation of the default memory, so leave more of it free. */
    uint64_t most = search->home / LONGEST_STEP;
    limits->headroom = MIN(limits->headroom + MIN(round->over, most / HEADROOM_STEP), most);
    return SNUG_OK;
}

/* The recomputation stage does not count constants, so subtract those in the default memory. */
static int64_t ceiling_for(const struct timed_rerun_search *search, uint64_t capacity)
{
    int64_t ceiling = snug_ceiling_for(&search->reruns, capacity);
    FOR_EACH (const snug_buffer, buffer, search->best.plan->buffers)
        if (is_constant(search->graph, buffer->tensor) && !buffer->is_copy &&
            tier_of(search->graph, buffer->memory) == HOME)
            ceiling -= (int64_t)buffer->size;
    return ceiling;
}

/* The ceiling falls in equal steps to `bottom`, and then in doubling steps until a plan fits. */
static snug_status scan_round(void *context, struct round *round)
{
    struct timed_rerun_search *search = context;
    struct rerun_goal goal = {round->ceiling,
                              snug_rerun_ticks(&search->reruns, search->effort) / REPAIR_WORK,
                              round->number ? SCAN_HEAT : FIRST_HEAT};
    bool is_low = round->ceiling <= search->bottom;
    TRY(run_stages(search, goal, MIN(search->effort, SCAN_EFFORT), round));
    round->is_last |= fits(search) && (is_low || !search->best.plan->info.rerun_count);
    round->least_step =
        1 + (is_low ? (int64_t)(search->home >> (LEAST_SCAN_STEP_BITS - round->number))
                    : (search->top - search->bottom) / SCAN_STEPS);
    return SNUG_OK;
}

/* Rounds after the first are short, at a low temperature. */
static snug_status final_round(void *context, struct round *round)
{
    struct timed_rerun_search *search = context;
    uint64_t ticks = snug_rerun_ticks(&search->reruns, search->effort);
    struct rerun_goal goal = {round->ceiling, round->number ? ticks / REPAIR_WORK : ticks,
                              round->number ? REPAIR_HEAT : FIRST_HEAT};
    TRY(run_stages(search, goal, search->effort, round));
    if (round->over)
        round->least_step = (int64_t)(search->home >> (LEAST_FINAL_STEP_BITS - round->number)) + 1;
    return SNUG_OK;
}

static snug_status move_ceiling(struct timed_rerun_search *search, bool is_scan)
{
    search->limits = search->best_limits;
    if (snug_deadline_passed(&search->deadline))
        return SNUG_OK;
    return snug_move_ceiling(
        &(struct ceiling_loop){is_scan ? scan_round : final_round, search, &search->deadline,
                               is_scan ? CEILING_ROUNDS : FINAL_ROUNDS, search->home,
                               .is_gradual = true, .ceiling = search->limits.ceiling});
}

/* With a time limit, the final rounds repeat at a rising effort until it passes. */
static snug_status add_reruns(struct timed_rerun_search *search)
{
    snug_options options = search->options;
    search->effort = options.effort;
    options.alignment = lcm(options.alignment, options.target->tiers.at[HOME].alignment);
    TRY(snug_rerun_portfolio_open(&search->pool, search->graph, SNUG_MAIN_REGION, search->best.plan,
                                  &options, &search->reruns));
    search->top = MIN(ceiling_for(search, search->total),
                      search->reruns.searchers[RERUN_SEARCHERS - 1].search.ceiling);
    search->bottom = ceiling_for(search, search->home);
    search->best_limits.ceiling = search->top;
    TRY(move_ceiling(search, true));
    do {
        TRY(move_ceiling(search, false));
        search->effort += search->effort < MAX_EFFORT;
    } while (search->deadline.limit > 0 && !snug_deadline_passed(&search->deadline));
    return SNUG_OK;
}

/* The plan fits with no reruns, so tier assignment gets all the time that is left. */
static snug_status spend_time(struct timed_rerun_search *search, snug_options options)
{
    snug_plan *plan;
    options.seconds -= snug_deadline_elapsed(&search->deadline);
    if (options.seconds <= 0 || search->deadline.cancelled)
        return SNUG_OK;
    snug_status status = run_later_stages(search, &options, NULL, &plan);
    if (!plan)
        return status;
    search->deadline.cancelled = plan->account.interrupted;
    keep_best(search, plan);
    return SNUG_OK;
}

/* The capacity of all memories that tensors may be written to. */
static uint64_t total_capacity(const snug_target *target, uint64_t home)
{
    uint64_t total = home;
    for (uint32_t tier = 1; tier < target->tiers.count; tier++)
        if (tier != target->constants_tier)
            total = saturating_add(total, target->tiers.at[tier].capacity);
    return total;
}

/* Fails at once if one operator alone needs more than all memories have. */
static snug_status take_capacities(struct timed_rerun_search *search)
{
    snug_options options = search->options;
    snug_graph placed;
    TRY(snug_graph_for_target(search->graph, options.target, &placed, search->err));
    search->home = snug_home_capacity(&options);
    if (search->home == SNUG_UNSET)
        return BAD_INPUT(search->err,
                         "recomputation needs a capacity to fit, and '%.200s' has none",
                         options.target->tiers.at[HOME].name);
    options.capacity = search->total = total_capacity(options.target, search->home);
    options.reserve = SNUG_UNSET;
    snug_status status = snug_require_room_for_each(search->graph, &options, search->err);
    if (status == SNUG_NO_FIT)
        snug_error_prefix(search->err, "in all memories together, ");
    return status;
}

static snug_status run(struct timed_rerun_search *search, const snug_options *options)
{
    snug_options first = search->options;
    TRY(take_capacities(search));
    first.effort = options->seconds > 0 ? MIN(first.effort, SCAN_EFFORT) : first.effort;
    snug_plan *plan;
    snug_status status = run_later_stages(search, &first, NULL, &plan);
    if (!plan)
        return status;
    keep_best(search, plan);
    if (status == SNUG_NO_FIT) /* What was proved not to fit cannot fit with reruns either. */
        return SNUG_OK;
    if (fits(search))
        return spend_time(search, *options);
    uint64_t needed = search->best.plan->info.needed;
    double least_seconds = search->best.plan->timing.lower_bound;
    TRY(add_reruns(search));
    plan = search->best.plan;
    plan->account.without_reruns = needed;
    /* The plan's own bound assumes its reruns, so use the bound from before they were added. */
    plan->timing.lower_bound = MIN(least_seconds, plan->timing.seconds);
    return SNUG_OK;
}

snug_status snug_add_timed_reruns(struct plan_request request, snug_plan **plan)
{
    const snug_options *options = request.options;
    struct timed_rerun_search search = {.pool = snug_pool(options->allocator),
                                        .graph = request.graph,
                                        .options = *options,
                                        .err = request.err};
    if (options->share == SNUG_SHARE_DEFAULT)
        search.options.share = SNUG_SHARE_INPLACE;
    snug_deadline_start(&search.deadline, options);
    snug_deadline_nest(&search.deadline, &search.options);
    snug_status status = run(&search, options);
    snug_rerun_portfolio_free(&search.reruns);
    snug_pool_free(&search.pool);
    *plan = status == SNUG_OK ? search.best.plan : NULL;
    if (status != SNUG_OK) {
        snug_plan_destroy(search.best.plan);
        return status;
    }
    (*plan)->account.interrupted = search.deadline.cancelled;
    snug_plan_seal(*plan, options, (*plan)->info.needed, (*plan)->info.lower_bound);
    return snug_judge_home(*plan, request.err);
}
