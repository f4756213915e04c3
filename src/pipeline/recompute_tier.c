/* Planning for a target, with recomputation. Two stages run in a loop:
 *
 *     ceiling --> recomputation --order--> tier assignment --> plan
 *        ^                                                       |
 *        +-------------- by how much home missed ----------------+
 *
 * The ceiling bounds the live bytes of all memories together. A high one needs few reruns, but
 * fills fast memory with tensors that only wait there. A low one leaves fast memory free to speed
 * operators up. So short searches first scan the ceilings from the top, and the long search is
 * spent on the one that gave the fastest fit. */
#include "base/options.h"
#include "ir/target/target.h"
#include "pipeline/pipeline.h"
#include "schedule/recompute/portfolio.h"

enum {
    SCAN_STEPS = 4,   /* From the room in all memories down to the room at home. */
    SCAN_ROUNDS = 10, /* With those below that, which are for a home that packs badly. */
    SCAN_EFFORT = 1,  /* Of tier assignment: enough to rank the ceilings. */
    FINAL_ROUNDS = 4,
    MAX_EFFORT = 9
};

/* What the two stages aim at. */
struct limits {
    int64_t ceiling;
    uint64_t headroom; /* As in a tier_request. */
};

struct pipeline {
    struct pool pool;
    const snug_graph *graph;
    snug_options options; /* With counted work; they stop when the deadline expires. */
    struct deadline deadline;
    struct rerun_portfolio reruns;
    uint64_t home, total; /* Capacities. */
    struct limits limits, best_limits;
    snug_plan *best;
    snug_error *err;
};

struct outcome {
    uint64_t over; /* By how much home missed; 1 if no plan was made. */
    bool is_stuck; /* The ceiling was not reached, so a lower one would gain nothing. */
};

static bool fits(const struct pipeline *pipeline)
{
    return pipeline->best->info.needed <= pipeline->home;
}

/* Reruns are only there to fit, so a fit with none beats any that has some. */
static bool is_better(const struct pipeline *pipeline, const snug_plan *a, const snug_plan *b)
{
    if (MAX(a->info.needed, b->info.needed) <= pipeline->home &&
        !a->info.rerun_count != !b->info.rerun_count)
        return !a->info.rerun_count;
    return snug_is_better_timed(a, b, pipeline->home);
}

/* Takes the plan over. */
static void keep_best(struct pipeline *pipeline, snug_plan *plan)
{
    if (is_better(pipeline, plan, pipeline->best)) {
        snug_plan *beaten = pipeline->best;
        pipeline->best = plan;
        pipeline->best_limits = pipeline->limits;
        plan = beaten;
    }
    snug_plan_destroy(plan);
}

/* `plan` is NULL if pins, required sharing or the target's rules rule the order out. */
static snug_status assign_tiers(struct pipeline *pipeline, const struct rerun_searcher *searcher,
                                uint32_t effort, snug_plan **plan)
{
    snug_options options = pipeline->options;
    struct tier_request request = {snug_rerun_orders(&pipeline->reruns, searcher),
                                   pipeline->limits.headroom};
    options.effort = effort;
    snug_status status = snug_plan_tiers(pipeline->graph, request, &options, plan, pipeline->err);
    return status == SNUG_BAD_INPUT || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET
               ? SNUG_OK
               : status;
}

/* Runs both stages once. */
static snug_status run_stages(struct pipeline *pipeline, uint64_t ticks, double heat,
                              uint32_t effort, struct outcome *outcome)
{
    struct rerun_portfolio *reruns = &pipeline->reruns;
    snug_plan *plan = NULL;
    reruns->goal = (struct rerun_goal){pipeline->limits.ceiling, ticks, heat};
    TRY(snug_rerun_portfolio_search(reruns, pipeline->options.threads, &pipeline->deadline));
    for (int i = 0; i < RERUN_SEARCHERS && !plan; i++)
        TRY(assign_tiers(pipeline, reruns->ranking[i], effort, &plan));
    *outcome = (struct outcome){
        .over = 1, .is_stuck = reruns->ranking[0]->search.ceiling > reruns->goal.ceiling};
    if (!plan)
        return SNUG_OK;
    outcome->over = plan->info.needed - MIN(pipeline->home, plan->info.needed);
    keep_best(pipeline, plan);
    return SNUG_OK;
}

/* A near miss comes of gaps in home's packing, which live bytes do not show. */
static void tighten(struct pipeline *pipeline, uint64_t over, int64_t least_step)
{
    struct limits *limits = &pipeline->limits;
    uint64_t most = pipeline->home / 16;
    limits->headroom = MIN(limits->headroom + MIN(over, most / 8), most);
    limits->ceiling -= MAX((int64_t)MIN(over, most), least_step);
}

/* The recomputation stage does not count the constants, which may lie at home. */
static int64_t ceiling_for(const struct pipeline *pipeline, uint64_t capacity)
{
    int64_t ceiling = snug_ceiling_for(&pipeline->reruns, capacity);
    FOR_EACH (const snug_buffer, buffer, pipeline->best->buffers)
        if (is_constant(pipeline->graph, buffer->tensor) && !buffer->is_copy &&
            tier_of(pipeline->graph, buffer->memory) == HOME)
            ceiling -= (int64_t)buffer->size;
    return ceiling;
}

/* Below the room at home, the steps double until something fits. */
static snug_status scan_ceilings(struct pipeline *pipeline)
{
    uint64_t ticks = snug_rerun_ticks(pipeline->graph, pipeline->options.effort) / 16;
    uint32_t effort = MIN(pipeline->options.effort, SCAN_EFFORT);
    int64_t peak = pipeline->reruns.searchers[RERUN_SEARCHERS - 1].search.ceiling;
    int64_t top = MIN(ceiling_for(pipeline, pipeline->total), peak),
            bottom = ceiling_for(pipeline, pipeline->home);
    pipeline->limits.ceiling = top;
    pipeline->best_limits = pipeline->limits;
    for (int round = 0; round < SCAN_ROUNDS && !snug_deadline_passed(&pipeline->deadline);
         round++) {
        struct outcome outcome;
        bool is_low = pipeline->limits.ceiling <= bottom;
        TRY(run_stages(pipeline, ticks, round ? 0.3 : 0.5, effort, &outcome));
        if (outcome.is_stuck || (fits(pipeline) && (is_low || !pipeline->best->info.rerun_count)))
            break;
        int64_t step = is_low ? (int64_t)(pipeline->home >> (SCAN_ROUNDS + 2 - round))
                              : (top - bottom) / SCAN_STEPS;
        tighten(pipeline, outcome.over, step + 1);
    }
    return SNUG_OK;
}

/* Rounds after the first are short, at a low temperature. */
static snug_status search_best_ceiling(struct pipeline *pipeline, uint32_t effort)
{
    uint64_t ticks = snug_rerun_ticks(pipeline->graph, effort);
    struct outcome outcome = {.over = 1};
    pipeline->limits = pipeline->best_limits;
    for (int round = 0; round < FINAL_ROUNDS && outcome.over && !outcome.is_stuck &&
                        !snug_deadline_passed(&pipeline->deadline);
         round++) {
        TRY(run_stages(pipeline, round ? ticks / 16 : ticks, round ? 0.1 : 0.5, effort, &outcome));
        tighten(pipeline, outcome.over, (int64_t)(pipeline->home >> (8 - round)) + 1);
    }
    return SNUG_OK;
}

/* Against the clock, the effort rises for as long as there is time. */
static snug_status add_reruns(struct pipeline *pipeline)
{
    snug_options options = pipeline->options;
    uint32_t effort = options.effort;
    options.alignment = lcm(options.alignment, options.target->tiers.at[HOME].alignment);
    TRY(snug_rerun_portfolio_open(&pipeline->pool, pipeline->graph, pipeline->best, &options,
                                  &pipeline->reruns));
    TRY(scan_ceilings(pipeline));
    do {
        TRY(search_best_ceiling(pipeline, effort));
        effort += effort < MAX_EFFORT;
    } while (pipeline->deadline.limit > 0 && !snug_deadline_passed(&pipeline->deadline));
    return SNUG_OK;
}

/* The plan fits with no reruns, so tier assignment gets all the time that is left. */
static snug_status spend_time(struct pipeline *pipeline, snug_options options)
{
    snug_plan *plan;
    options.seconds -= snug_deadline_elapsed(&pipeline->deadline);
    if (options.seconds <= 0 || pipeline->deadline.cancelled)
        return SNUG_OK;
    snug_status status =
        snug_plan_tiers(pipeline->graph, (struct tier_request){0}, &options, &plan, pipeline->err);
    if (!plan)
        return status;
    pipeline->deadline.cancelled = plan->account.interrupted;
    keep_best(pipeline, plan);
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
static snug_status take_capacities(struct pipeline *pipeline)
{
    snug_options options = pipeline->options;
    snug_graph placed;
    TRY(snug_graph_for_target(pipeline->graph, options.target, &placed, pipeline->err));
    pipeline->home = snug_home_capacity(&options);
    if (pipeline->home == SNUG_UNSET)
        return BAD_INPUT(pipeline->err,
                         "recomputation needs a capacity to fit, and '%.200s' has none",
                         options.target->tiers.at[HOME].name);
    options.capacity = pipeline->total = total_capacity(options.target, pipeline->home);
    options.reserve = SNUG_UNSET;
    snug_status status = snug_require_room_for_each(pipeline->graph, &options, pipeline->err);
    if (status == SNUG_NO_FIT)
        snug_error_prefix(pipeline->err, "in all memories together, ");
    return status;
}

static snug_status run_pipeline(struct pipeline *pipeline, const snug_options *options)
{
    snug_options first = pipeline->options;
    TRY(take_capacities(pipeline));
    first.effort = options->seconds > 0 ? MIN(first.effort, SCAN_EFFORT) : first.effort;
    snug_status status = snug_plan_tiers(pipeline->graph, (struct tier_request){0}, &first,
                                         &pipeline->best, pipeline->err);
    if (!pipeline->best || status == SNUG_NO_FIT) /* Its proofs hold with reruns too. */
        return pipeline->best ? SNUG_OK : status;
    if (fits(pipeline))
        return spend_time(pipeline, *options);
    uint64_t needed = pipeline->best->info.needed;
    double least_seconds = pipeline->best->timing.lower_bound;
    TRY(add_reruns(pipeline));
    snug_plan *plan = pipeline->best;
    plan->account.without_reruns = needed;
    /* Its own bound holds only for the reruns that it has. */
    plan->timing.lower_bound = MIN(least_seconds, plan->timing.seconds);
    return SNUG_OK;
}

snug_status snug_plan_tiered_reruns(const snug_graph *graph, const snug_options *options,
                                    snug_plan **plan, snug_error *err)
{
    struct pipeline pipeline = {
        .pool = snug_pool(options->allocator), .graph = graph, .options = *options, .err = err};
    if (options->share == SNUG_SHARE_DEFAULT)
        pipeline.options.share = SNUG_SHARE_INPLACE;
    snug_deadline_start(&pipeline.deadline, options);
    snug_deadline_nest(&pipeline.deadline, &pipeline.options);
    snug_status status = run_pipeline(&pipeline, options);
    snug_rerun_portfolio_free(&pipeline.reruns);
    snug_pool_free(&pipeline.pool);
    *plan = status == SNUG_OK ? pipeline.best : NULL;
    if (status != SNUG_OK) {
        snug_plan_destroy(pipeline.best);
        return status;
    }
    (*plan)->account.interrupted = pipeline.deadline.cancelled;
    snug_plan_seal(*plan, options, (*plan)->info.needed, (*plan)->info.lower_bound);
    return snug_judge_home(*plan, err);
}
