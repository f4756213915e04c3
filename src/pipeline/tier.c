/* Planning for a target. A layout assigns values to memories and schedules their copies. Several
 * are made, by XLA's algorithms and by our search. Each is packed, checked and timed as a real
 * plan, and the fastest that fits is kept. */
#include "analysis/liveness.h"
#include "base/dump.h"
#include "base/options.h"
#include "pipeline/passes.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"
#include "schedule/order/order.h"

/* The search's workers. If the request has an order, both start from that instead. */
enum {
    GIVEN,  /* Keeps the graph's own order. */
    LOWEST, /* Starts from the order with the lowest peak, and may change it. */
    WORKERS
};

struct worker_result {
    struct pool pool;
    struct layout *layout; /* NULL if the worker found none. */
};

struct tiering {
    struct pool pool;
    snug_graph graph;
    snug_options options;
    struct plan_request request;
    snug_tiering settings;
    struct deadline deadline;
    struct timeline timelines[WORKERS];
    struct worker_result workers[WORKERS];
    uint32_t effort, round;
    struct best best;
    snug_timing baselines; /* The times that the best plan is compared with. */
    snug_error *err;
};

/* The order of each region in the layout. */
static snug_status list_orders(struct pool *pool, const struct layout *layout, struct ids **orders)
{
    const struct timeline *timeline = layout->timeline;
    link_vec links = {0};
    for (size_t p = 0; p < timeline->nodes.count; p++) {
        uint32_t node = layout->node_at[p], step = timeline->nodes.at[node].step;
        uint32_t op = step == SNUG_NONE ? SNUG_NONE : timeline->plain->steps.at[step].op;
        if (op != SNUG_NONE &&
            (timeline->node_of[op] == node || timeline->plain->steps.at[step].is_rerun))
            PUSH(pool, links, (struct link){timeline->graph->ops.at[op].region, op});
    }
    return snug_group_links(pool, pool, &links, timeline->graph->regions.count, orders);
}

/* Two tensors may be pinned on the same bytes if one overwrites the other in place. A copy between
 * memories can break that. */
static bool has_overlapping_pins(const snug_graph *graph, const snug_plan *plan)
{
    FOR_EACH (const snug_buffer, a, plan->buffers)
        for (const snug_buffer *b = plan->buffers.at;
             graph->tensors.at[a->tensor].pinned != SNUG_UNSET && b < a; b++)
            if (graph->tensors.at[b->tensor].pinned != SNUG_UNSET && a->memory == b->memory &&
                a->lower < b->upper && b->lower < a->upper && a->offset < b->offset + b->size &&
                b->offset < a->offset + a->size)
                return true;
    return false;
}

/* Decides whether a failed check is the input's fault or a bug. It is the input's if the same order
 * also fails with no target and no reuse, or if pinned tensors overlap. */
static snug_status diagnose_failed_check(struct tiering *tiering, const struct ids *orders,
                                         snug_options options)
{
    snug_graph graph = tiering->graph;
    snug_error first = *tiering->err;
    snug_plan *plan;
    graph.places_constants = false;
    options.target = NULL;
    options.algorithm = SNUG_ALGORITHM_NO_REUSE;
    options.share = SNUG_SHARE_NONE;
    TRY(snug_run_job((struct job){.graph = &graph,
                                  .options = &options,
                                  .deadline = &tiering->deadline,
                                  .orders = orders,
                                  .err = tiering->err},
                     &plan));
    bool pins_overlap = has_overlapping_pins(&graph, plan);
    snug_plan_destroy(plan);
    if (pins_overlap)
        return BAD_INPUT(
            tiering->err,
            "fixed offsets that lie on each other cannot all hold with the target's copies");
    *tiering->err = first;
    return SNUG_INTERNAL;
}

/* Packs, checks and times a layout. If `competes` is false, only its time is wanted, as a baseline.
 */
static snug_status plan_layout(struct tiering *tiering, const struct layout *layout, bool competes,
                               double *seconds)
{
    snug_options at_home = tiering->options;
    struct ids *orders;
    snug_plan *plan;
    TRY(list_orders(layout->pool, layout, &orders));
    at_home.alignment = layout->timeline->alignments[HOME];
    at_home.capacity = snug_home_capacity(&tiering->options);
    at_home.reserve = SNUG_UNSET;
    at_home.algorithm = SNUG_ALGORITHM_AUTO;
    at_home.effort =
        competes ? MIN(at_home.effort, at_home.capacity == SNUG_UNSET ? 1 : TIER_HELPER_EFFORT) : 0;
    snug_status status = snug_run_job((struct job){.graph = &tiering->graph,
                                                   .options = &at_home,
                                                   .demands = &tiering->options,
                                                   .deadline = &tiering->deadline,
                                                   .orders = orders,
                                                   .layout = layout,
                                                   .err = tiering->err},
                                      &plan);
    TRY(status == SNUG_INTERNAL ? diagnose_failed_check(tiering, orders, at_home) : status);
    status = snug_time_plan(&tiering->pool, &tiering->graph, at_home.target, plan, &plan->timing);
    *seconds = plan->timing.seconds;
    snug_dump(&at_home, PASS_TIER, "timed a candidate: seconds=%g copies=%zu needed=%" PRIu64,
              *seconds, plan->timing.copy_count, plan->info.needed);
    if (status == SNUG_OK && competes)
        snug_keep_best(&tiering->best, plan,
                       rank_of(plan->info.needed, at_home.capacity, *seconds));
    else
        snug_plan_destroy(plan);
    return status;
}

/* With SNUG_ALGORITHM_AUTO, fast memory holds only what the target's rules put there. `seconds`
 * receives 0 if XLA's algorithm gave up. */
static snug_status try_classic(struct pool *pool, struct tiering *tiering, snug_algorithm algorithm,
                               bool competes, double *seconds)
{
    struct layout *layout;
    bool is_done;
    TRY(snug_initial_layout(pool, &tiering->timelines[GIVEN], &layout, tiering->err));
    TRY(snug_give_offsets(layout, MIN(tiering->options.effort, TIER_HELPER_EFFORT),
                          &tiering->deadline, &is_done));
    if (!is_done)
        return FAIL(tiering->err, SNUG_OUT_OF_BUDGET,
                    "no offsets were found for all that the target's rules put in fast memory");
    if (algorithm != SNUG_ALGORITHM_AUTO)
        TRY(snug_assign_as_xla(layout, algorithm, &is_done));
    TRY(plan_layout(tiering, layout, competes, seconds));
    *seconds = is_done ? *seconds : 0;
    return SNUG_OK;
}

static snug_status try_classics(struct tiering *tiering)
{
    static const snug_algorithm CLASSICS[] = {SNUG_ALGORITHM_AUTO, SNUG_ALGORITHM_XLA,
                                              SNUG_ALGORITHM_XLA_SIZE};
    double seconds[COUNT_OF(CLASSICS)];
    for (size_t i = 0; i < COUNT_OF(CLASSICS); i++) {
        struct pool pool = snug_pool(tiering->options.allocator);
        bool competes = tiering->options.algorithm == SNUG_ALGORITHM_AUTO ||
                        tiering->options.algorithm == CLASSICS[i];
        snug_status status = try_classic(&pool, tiering, CLASSICS[i], competes, &seconds[i]);
        /* Pins and required sharing may hold only in the default memory. */
        if (status == SNUG_BAD_INPUT && CLASSICS[i] != SNUG_ALGORITHM_AUTO)
            status = try_classic(&pool, tiering, SNUG_ALGORITHM_AUTO, competes, &seconds[i]);
        snug_pool_free(&pool);
        TRY(status);
    }
    tiering->baselines.at_home = seconds[0];
    tiering->baselines.xla = MIN(seconds[1], seconds[2]);
    return SNUG_OK;
}

static snug_status run_worker(void *context, const struct worker *worker)
{
    struct tiering *tiering = context;
    struct worker_result *result = &tiering->workers[worker->task];
    struct tier_search search = {.random = tiering->round * WORKERS + worker->task,
                                 .may_reorder =
                                     worker->task != GIVEN && !tiering->options.keep_order};
    const struct timeline *timeline =
        &tiering->timelines[search.may_reorder ? worker->task : GIVEN];
    snug_error ignored;
    bool is_done = false;
    snug_status status = snug_initial_layout(&result->pool, timeline, &search.layout, &ignored);
    if (status == SNUG_OK)
        status = snug_search_layout(&search, tiering->effort, worker, &is_done);
    result->layout = is_done ? search.layout : NULL;
    return status == SNUG_NO_MEMORY ? status : SNUG_OK;
}

static snug_status run_round(struct tiering *tiering)
{
    TRY(snug_race(run_worker, tiering, WORKERS, snug_thread_count(tiering->options.threads),
                  &tiering->deadline));
    for (int i = 0; i < WORKERS; i++) {
        struct worker_result *result = &tiering->workers[i];
        double seconds = tiering->baselines.given_order;
        snug_status status =
            result->layout ? plan_layout(tiering, result->layout, true, &seconds) : SNUG_OK;
        /* Pins and required sharing may rule out some orders and memories. */
        TRY(status == SNUG_BAD_INPUT ? SNUG_OK : status);
        if (i == GIVEN || tiering->options.keep_order)
            tiering->baselines.given_order = MIN(tiering->baselines.given_order, seconds);
        snug_pool_free(&result->pool);
        result->pool = snug_pool(tiering->options.allocator);
    }
    return SNUG_OK;
}

static snug_status build_timeline(struct tiering *tiering, int worker, const struct ids *orders)
{
    tiering->timelines[worker] = (struct timeline){.graph = &tiering->graph,
                                                   .options = &tiering->options,
                                                   .target = tiering->options.target,
                                                   .tiering = &tiering->settings};
    TRY(snug_build_timeline(&tiering->pool, orders, &tiering->timelines[worker], tiering->err));
    uint64_t *room = &tiering->timelines[worker].capacities[HOME];
    *room -= MIN(tiering->request.headroom, *room);
    return SNUG_OK;
}

static bool are_close(double a, double b)
{
    return MAX(a, b) <= MIN(a, b) * (1 + 1e-9);
}

static bool is_optimal(const struct tiering *tiering)
{
    return are_close(tiering->best.plan->timing.seconds, tiering->baselines.lower_bound) &&
           tiering->best.plan->info.needed <= snug_home_capacity(&tiering->options);
}

/* With a time limit, each round does four times the work of the last, as long as that fits. Without
 * one, the effort is one long round or, for a small graph, several short ones. */
static snug_status search(struct tiering *tiering, const snug_graph *plain, double seconds)
{
    snug_options options = tiering->options;
    struct ordering ordering;
    options.effort = MIN(options.effort, TIER_HELPER_EFFORT);
    if (!options.keep_order && tiering->request.orders) {
        TRY(build_timeline(tiering, LOWEST, tiering->request.orders));
    } else if (!options.keep_order) {
        TRY(snug_order(&tiering->pool,
                       &(struct order_request){plain, &options, NULL, &tiering->deadline},
                       &ordering));
        TRY(build_timeline(tiering, LOWEST, ordering.best));
    }
    uint32_t quarterings =
        seconds > 0 ? 0 : snug_restart_levels(&tiering->timelines[GIVEN], tiering->options.effort);
    tiering->effort = seconds > 0 ? 1 : tiering->options.effort - quarterings;
    do {
        double before = snug_deadline_elapsed(&tiering->deadline);
        TRY(run_round(tiering));
        double now = snug_deadline_elapsed(&tiering->deadline);
        tiering->effort +=
            now + NEXT_ROUND_FACTOR * (now - before) < seconds && tiering->effort < MAX_TIER_EFFORT;
        tiering->round++;
    } while ((seconds > 0 || tiering->round < 1U << 2 * quarterings) && !is_optimal(tiering) &&
             !snug_deadline_passed(&tiering->deadline));
    return SNUG_OK;
}

static snug_status take_settings(snug_tiering *settings, const snug_tiering *given, snug_error *err)
{
    *settings = (snug_tiering)SNUG_TIERING_INIT;
    TRY(snug_take_struct(settings, given, "snug_tiering", err));
    if ((unsigned)settings->picker > SNUG_PICKER_COUNT || !(settings->min_overlap < 1e18) ||
        !(settings->max_overlap < 1e18))
        return BAD_INPUT(err, "there is no such picker, or its overlaps are not finite");
    return SNUG_OK;
}

static snug_status require_room_for_constants(const struct tiering *tiering)
{
    const struct timeline *timeline = &tiering->timelines[GIVEN];
    const struct tier *tier = &timeline->target->tiers.at[timeline->target->constants_tier];
    if (timeline->target->constants_tier == HOME || timeline->constant_bytes <= tier->capacity)
        return SNUG_OK;
    return FAIL(tiering->err, SNUG_NO_FIT,
                "the constants need %" PRIu64 " bytes, and '%.200s' has %" PRIu64,
                timeline->constant_bytes, tier->name, tier->capacity);
}

static uint64_t largest_at_home(const struct timeline *timeline)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < timeline->plain->buffers.count; i++) {
        const struct tier_value *value = &timeline->values.at[i];
        if (!value->is_constant && (value->born_in == HOME || value->allowed == 1U << HOME))
            largest = MAX(largest, value->bytes);
    }
    return largest;
}

/* A memory needs at least its constants. The default memory also needs the largest tensor that must
 * lie there, less what the graph's fixed memories can take. */
static void bound_memories(const snug_graph *graph, const struct timeline *timeline,
                           snug_plan *plan)
{
    snug_memory *memories = plan->memories.at;
    memories[0].lower_bound = largest_at_home(timeline);
    FOR_EACH (const snug_buffer, buffer, plan->buffers)
        if (is_constant(graph, buffer->tensor) && !buffer->is_copy)
            memories[memory_of(graph, tier_of(graph, buffer->memory))].lower_bound += buffer->size;
    memories[0].lower_bound -= MIN(graph->fixed_bytes, memories[0].lower_bound);
}

static snug_status run(struct tiering *tiering, const snug_graph *graph,
                       const snug_options *options)
{
    TRY(take_settings(&tiering->settings, options->tiering, tiering->err));
    TRY(snug_graph_for_target(graph, options->target, &tiering->graph, tiering->err));
    TRY(build_timeline(tiering, GIVEN, tiering->request.orders));
    TRY(require_room_for_constants(tiering));
    TRY(try_classics(tiering));
    tiering->baselines.lower_bound = snug_least_seconds(&tiering->timelines[GIVEN]);
    tiering->baselines.given_order = tiering->best.plan->timing.seconds;
    if (options->algorithm == SNUG_ALGORITHM_AUTO && !is_optimal(tiering))
        TRY(search(tiering, graph, options->seconds));
    snug_plan *plan = tiering->best.plan;
    /* The bound and the time are summed in different orders, so a bound that is met may differ in
     * its last bits. */
    plan->timing.lower_bound = are_close(tiering->baselines.lower_bound, plan->timing.seconds)
                                   ? plan->timing.seconds
                                   : tiering->baselines.lower_bound;
    plan->timing.at_home = tiering->baselines.at_home;
    plan->timing.xla = tiering->baselines.xla;
    /* If an earlier stage changed the order, the graph's own was never timed. */
    plan->timing.given_order =
        tiering->request.orders && !options->keep_order ? 0 : tiering->baselines.given_order;
    plan->account.interrupted = tiering->deadline.cancelled;
    bound_memories(graph, &tiering->timelines[GIVEN], plan);
    snug_plan_seal(plan, options, plan->info.needed,
                   plan->memories.at[0].lower_bound + graph->counted_bytes);
    TRY(snug_note_target(plan, graph, options));
    return snug_mark_support(&tiering->pool, graph, plan);
}

snug_status snug_judge_home(const snug_plan *plan, snug_error *err)
{
    snug_options home = {.capacity = plan->capacities[0], .reserve = SNUG_UNSET};
    snug_status status = snug_judge_fit(&home, plan->info.needed, plan->info.lower_bound, err);
    if (status != SNUG_OK)
        snug_error_prefix(err, "in '%.200s', ", plan->memories.at[0].name);
    return status;
}

snug_status snug_assign_tiers(struct plan_request request, snug_plan **plan)
{
    const snug_options *options = request.options;
    struct tiering tiering = {.pool = snug_pool(options->allocator),
                              .options = *options,
                              .request = request,
                              .err = request.err};
    tiering.options.seconds = 0;
    tiering.options.keep_order |= options->algorithm != SNUG_ALGORITHM_AUTO;
    if (options->share == SNUG_SHARE_DEFAULT)
        tiering.options.share = SNUG_SHARE_INPLACE;
    for (int i = 0; i < WORKERS; i++)
        tiering.workers[i].pool = snug_pool(options->allocator);
    snug_deadline_start(&tiering.deadline, options);
    snug_status status = run(&tiering, request.graph, options);
    for (int i = 0; i < WORKERS; i++) {
        snug_plan_destroy(tiering.timelines[i].plain);
        snug_pool_free(&tiering.workers[i].pool);
    }
    snug_pool_free(&tiering.pool);
    *plan = status == SNUG_OK ? tiering.best.plan : NULL;
    if (status != SNUG_OK) {
        snug_plan_destroy(tiering.best.plan);
        return status;
    }
    return snug_judge_home(*plan, request.err);
}
