/* Planning for a target. Several layouts are made, each is finished and timed as a real plan, and
 * the fastest that fits is kept. */
#include "analysis/liveness.h"
#include "base/dump.h"
#include "base/options.h"
#include "pipeline/passes.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"
#include "schedule/order/order.h"

enum {
    GIVEN,  /* The order as given, or the request's, which this worker keeps. */
    LOWEST, /* The order with the lowest peak, or the request's, which this worker goes on from. */
    WORKERS
};

struct worker_result {
    struct pool pool;
    struct layout *layout; /* NULL if it came to nothing. */
};

struct tiering {
    struct pool pool;
    snug_graph graph;
    snug_options options;
    struct plan_request request;
    snug_tiering wishes;
    struct deadline deadline;
    struct timeline timelines[WORKERS];
    struct worker_result workers[WORKERS];
    uint32_t effort, round;
    struct best best;
    snug_timing others;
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

/* Such pins hold only while no copy comes between their tensors. */
static bool has_pins_that_meet(const snug_graph *graph, const snug_plan *plan)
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

/* A layout has failed its check. If its order fails with no target and no reuse too, the graph asks
 * for the impossible. */
static snug_status assign_blame(struct tiering *tiering, const struct ids *orders,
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
    bool pins_meet = has_pins_that_meet(&graph, plan);
    snug_plan_destroy(plan);
    if (pins_meet)
        return BAD_INPUT(
            tiering->err,
            "fixed offsets that lie on each other cannot all hold with the target's copies");
    *tiering->err = first;
    return SNUG_INTERNAL;
}

/* `seconds` receives its time. It competes unless it is only there to be compared with. */
static snug_status finish(struct tiering *tiering, const struct layout *layout, bool competes,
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
    TRY(status == SNUG_INTERNAL ? assign_blame(tiering, orders, at_home) : status);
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

/* With SNUG_ALGORITHM_AUTO, the plainest layout as it is. */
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
    TRY(finish(tiering, layout, competes, seconds));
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
        if (status == SNUG_BAD_INPUT && i) /* What the graph requires holds only at home. */
            status = try_classic(&pool, tiering, SNUG_ALGORITHM_AUTO, competes, &seconds[i]);
        snug_pool_free(&pool);
        TRY(status);
    }
    tiering->others.at_home = seconds[0];
    tiering->others.xla = MIN(seconds[1], seconds[2]);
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
        double seconds = tiering->others.given_order;
        snug_status status =
            result->layout ? finish(tiering, result->layout, true, &seconds) : SNUG_OK;
        /* Pins and required sharing may hold in some orders or places only. */
        TRY(status == SNUG_BAD_INPUT ? SNUG_OK : status);
        if (i == GIVEN || tiering->options.keep_order)
            tiering->others.given_order = MIN(tiering->others.given_order, seconds);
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
                                                   .tiering = &tiering->wishes};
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
    return are_close(tiering->best.plan->timing.seconds, tiering->others.lower_bound) &&
           tiering->best.plan->info.needed <= snug_home_capacity(&tiering->options);
}

/* Against the clock, each round is four times the last, while there is time for it. */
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

static snug_status take_wishes(snug_tiering *wishes, const snug_tiering *given, snug_error *err)
{
    *wishes = (snug_tiering)SNUG_TIERING_INIT;
    TRY(snug_take_struct(wishes, given, "snug_tiering", err));
    if ((unsigned)wishes->picker > SNUG_PICKER_COUNT || !(wishes->min_overlap < 1e18) ||
        !(wishes->max_overlap < 1e18))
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

/* By the constants, and by one tensor that must be at home. There they may lie in the graph's fixed
 * memories too. */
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
    TRY(take_wishes(&tiering->wishes, options->tiering, tiering->err));
    TRY(snug_graph_for_target(graph, options->target, &tiering->graph, tiering->err));
    TRY(build_timeline(tiering, GIVEN, tiering->request.orders));
    TRY(require_room_for_constants(tiering));
    TRY(try_classics(tiering));
    tiering->others.lower_bound = snug_least_seconds(&tiering->timelines[GIVEN]);
    tiering->others.given_order = tiering->best.plan->timing.seconds;
    if (options->algorithm == SNUG_ALGORITHM_AUTO && !is_optimal(tiering))
        TRY(search(tiering, graph, options->seconds));
    snug_plan *plan = tiering->best.plan;
    /* The two add up in different orders, so a bound that is met may differ in its last bits. */
    plan->timing.lower_bound = are_close(tiering->others.lower_bound, plan->timing.seconds)
                                   ? plan->timing.seconds
                                   : tiering->others.lower_bound;
    plan->timing.at_home = tiering->others.at_home;
    plan->timing.xla = tiering->others.xla;
    /* An earlier stage may have left the order given, which is then never timed. */
    plan->timing.given_order =
        tiering->request.orders && !options->keep_order ? 0 : tiering->others.given_order;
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
