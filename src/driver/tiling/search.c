/* A scheme's arena is only an estimate. So schemes are planned from the smallest estimate up, until
 * none that is left could beat the best plan. Each is planned with the same options as the
 * winner. */
#include "driver/tiling/tiling.h"

#include "base/dump.h"
#include "base/options.h"
#include "base/race.h"
#include "base/techniques.h"
#include "pipeline/runtime/baseline.h"

enum {
    FREE_FILE_BYTES = 4096,
    PLAN_FILE_BYTES = 384 /* The plan's metadata, apart from 8 bytes for each tensor. */
};

struct tiling {
    struct pool pool;
    const snug_model *model;
    snug_options options; /* For candidates. */
    struct deadline deadline;
    struct cost_model cost_model;
    struct op_chain chain;
    struct tile_goal goal;
    struct ceiling_search ceilings;
    VEC(bool) is_tried; /* For each of its schemes. */
    uint64_t capacity;  /* For tensors and added overhead, or SNUG_UNSET. */
    struct candidate untiled, best, next;
    uint64_t planned_ops, most_planned_ops; /* Over all candidates. */
    snug_error *err;
};

static int64_t plan_file_bytes(const snug_model *model)
{
    return model->runtime ? PLAN_FILE_BYTES + 8 * (int64_t)model->graph->tensors.count : 0;
}

static bool respects_limits(const struct tiling *tiling, const struct candidate *candidate)
{
    const struct tile_goal *goal = &tiling->goal;
    int64_t growth = (int64_t)candidate->file_bytes + plan_file_bytes(candidate->model) -
                     (int64_t)tiling->untiled.file_bytes - plan_file_bytes(tiling->model);
    const struct account *account = &candidate->plan->account;
    /* Kept inputs can make even the untiled model need more than it does with no plan. */
    if (account->runs.breaks_on ||
        (account->runs.exceeds_on && !tiling->untiled.plan->account.runs.exceeds_on))
        return false;
    return growth <= goal->max_file_bytes &&
           candidate->work <= goal->work + (uint64_t)goal->max_work;
}

static uint64_t least_arena(const struct tiling *tiling)
{
    return arena_of(tiling->best.plan ? &tiling->best : &tiling->untiled);
}

static void dump_candidate(const struct tiling *tiling, const struct scheme *scheme, uint64_t arena,
                           bool keeps)
{
    const struct op_chain *chain = &tiling->chain;
    FOR_EACH_OF (const struct tiled_group, tiled, scheme->groups, scheme->count)
        snug_dump(&tiling->options, PASS_TILE, "%.200s to %.200s: %" PRIu32 " tiles along axis %d",
                  op_at(chain, tiled->group.first)->name, op_at(chain, tiled->group.end - 1)->name,
                  tiled->tile_count, tiled->group.axis);
    snug_dump(&tiling->options, PASS_TILE,
              "planned a candidate: estimate=%" PRIu64 " arena=%" PRIu64 " added_work=%" PRId64
              " within_limits=%d",
              snug_estimate_arena(chain, &tiling->goal, &scheme->cost), arena, scheme->cost.work,
              keeps);
}

/* Plans a scheme and keeps it if it is the best. `*arena` is set even if it breaks the limits. A
 * large scheme is first planned at a low effort, to see whether it is worth more. */
static snug_status try_candidate(struct tiling *tiling, const struct scheme *scheme, uint64_t flips,
                                 uint64_t *arena)
{
    struct candidate *next = &tiling->next;
    snug_options quick = tiling->options;
    quick.keep_order = true;
    quick.effort -= quick.effort > 1 ? quick.effort / 2 : 0;
    bool is_large = scheme->cost.nodes > MANY_NODES;
    TRY(snug_make_candidate(&tiling->pool, &tiling->untiled, &tiling->chain, scheme, flips,
                            &tiling->options, next, tiling->err));
    if (is_large)
        TRY(snug_plan_candidate(&tiling->untiled, &quick, next, tiling->err));
    if (!is_large || arena_of(next) - arena_of(next) / OPTIMISM < least_arena(tiling))
        TRY(snug_plan_candidate(&tiling->untiled, &tiling->options, next, tiling->err));
    tiling->planned_ops += next->model->graph->ops.count;
    bool keeps = respects_limits(tiling, next);
    *arena = arena_of(next);
    dump_candidate(tiling, scheme, *arena, keeps);
    if (keeps && *arena < least_arena(tiling)) {
        drop_candidate(&tiling->best);
        tiling->best = *next;
        *next = (struct candidate){0};
    }
    drop_candidate(next);
    return SNUG_OK;
}

static bool is_spent(const struct tiling *tiling)
{
    return tiling->best.plan && tiling->planned_ops > tiling->most_planned_ops;
}

static bool is_over(struct tiling *tiling)
{
    bool fits = tiling->best.plan && tiling->capacity != SNUG_UNSET &&
                arena_of(&tiling->best) <= tiling->capacity;
    return fits || is_spent(tiling) || snug_deadline_passed(&tiling->deadline);
}

static uint64_t estimate_of(const struct tiling *tiling, const struct scheme *scheme)
{
    return snug_estimate_arena(&tiling->chain, &tiling->goal, &scheme->cost);
}

/* Until the scheme packs well, each group in turn is tried in reverse. */
static snug_status try_scheme(struct tiling *tiling, size_t index)
{
    const struct scheme *scheme = &tiling->ceilings.schemes.at[index];
    uint64_t estimate = estimate_of(tiling, scheme), flips = 0, least, other;
    tiling->is_tried.at[index] = true;
    TRY(try_candidate(tiling, scheme, flips, &least));
    for (size_t group = 1;
         group < scheme->count && scheme->count <= MAX_FLIPPED_GROUPS && !is_over(tiling) &&
         least > estimate + estimate / PACKING_SLACK && estimate < least_arena(tiling);
         group++) {
        TRY(try_candidate(tiling, scheme, flips ^ (uint64_t)1 << group, &other));
        flips ^= (uint64_t)(other < least) << group;
        least = MIN(least, other);
    }
    return SNUG_OK;
}

/* Picks the cheapest or the smallest untried scheme with an estimate under `below`, or SIZE_MAX. */
static snug_status pick(struct tiling *tiling, uint64_t below, bool by_cost, size_t *picked)
{
    const struct scheme *schemes = tiling->ceilings.schemes.at;
    *picked = SIZE_MAX;
    while (tiling->is_tried.count < tiling->ceilings.schemes.count)
        PUSH(&tiling->pool, tiling->is_tried, false);
    for (size_t i = 0; i < tiling->is_tried.count; i++) {
        if (tiling->is_tried.at[i] || estimate_of(tiling, &schemes[i]) >= below)
            continue;
        if (*picked == SIZE_MAX ||
            (by_cost ? is_cheaper(&schemes[i].cost, &schemes[*picked].cost)
                     : estimate_of(tiling, &schemes[i]) < estimate_of(tiling, &schemes[*picked])))
            *picked = i;
    }
    return SNUG_OK;
}

/* For a capacity: tries the schemes that should fit, least work first. A miss rules out those whose
 * estimate is barely smaller. */
static snug_status try_cheapest(struct tiling *tiling)
{
    uint64_t below = tiling->capacity + 1;
    size_t picked;
    for (bool is_refined = true; is_refined && !is_over(tiling);)
        TRY(snug_bisect_ceilings(&tiling->ceilings, below, tiling->capacity, &is_refined));
    for (unsigned tries = 0; tries < FITTING_CANDIDATES && !is_over(tiling); tries++) {
        TRY(pick(tiling, below, true, &picked));
        if (picked == SIZE_MAX)
            break;
        TRY(try_scheme(tiling, picked));
        below = estimate_of(tiling, &tiling->ceilings.schemes.at[picked]);
        below -= below / PACKING_SLACK;
    }
    return SNUG_OK;
}

static snug_status try_smallest(struct tiling *tiling)
{
    while (!is_over(tiling)) {
        uint64_t below = least_arena(tiling) + least_arena(tiling) / OPTIMISM;
        size_t picked;
        bool is_refined;
        TRY(pick(tiling, below, false, &picked));
        if (picked != SIZE_MAX)
            below = estimate_of(tiling, &tiling->ceilings.schemes.at[picked]);
        TRY(snug_bisect_ceilings(&tiling->ceilings, below, 0, &is_refined));
        if (!is_refined && picked == SIZE_MAX)
            break;
        if (!is_refined)
            TRY(try_scheme(tiling, picked));
    }
    return SNUG_OK;
}

/* Reordering can beat an estimate by far, and a small program is quick to plan. */
static snug_status try_small_programs(struct tiling *tiling)
{
    for (size_t i = 0; i < tiling->is_tried.count && !is_over(tiling); i++) {
        const struct scheme *scheme = &tiling->ceilings.schemes.at[i];
        if (!tiling->is_tried.at[i] && estimate_of(tiling, scheme) / 4 * 3 < least_arena(tiling) &&
            (int64_t)tiling->chain.ops.count + scheme->cost.nodes <= MANY_NODES)
            TRY(try_scheme(tiling, i));
    }
    return SNUG_OK;
}

static snug_status list_main_steps(struct tiling *tiling)
{
    const snug_plan *plan = tiling->untiled.plan;
    id_vec ops = {0};
    for (uint32_t step = 0; step < plan->steps.count; step = plan->steps.at[step].end)
        PUSH(&tiling->pool, ops, plan->steps.at[step].op);
    tiling->chain.ops = (struct ids){ops.at, ops.count};
    return SNUG_OK;
}

static int64_t percent_of(double percent, uint64_t total)
{
    return (int64_t)MIN(percent / 100 * (double)total, 1e18);
}

/* If tiling can help only the first build, work is estimated for its kernels. */
static const char *timed_kernels_of(const struct trial_runs *runs)
{
    for (size_t b = 1; b < MAX_BUILDS && runs->names[b]; b++)
        if (cannot_gain_from_tiling(runs->needs[b], runs->needs[0]))
            return runs->names[0];
    return NULL;
}

static snug_status prepare(struct tiling *tiling, const snug_tiling *limits,
                           const snug_options *options)
{
    const snug_model *model = tiling->model;
    const struct tiler *tiler = model->format->tiler;
    struct candidate *untiled = &tiling->untiled;
    TRY(snug_plan_model(model, &tiling->options, &untiled->plan, tiling->err));
    untiled->file_bytes = tiler ? tiler->bytes_of(model).size : 0;
    struct tiled_for firmware = {options->cpu, untiled->plan->kernels,
                                 timed_kernels_of(&untiled->plan->account.runs)};
    TRY(snug_find_cost_model(&tiling->pool, model, &firmware, &tiling->cost_model, tiling->err));
    TRY(snug_measure_untiled(&tiling->pool, &tiling->cost_model, &tiling->options, untiled,
                             tiling->err));
    tiling->capacity = options->target ? SNUG_UNSET : snug_usable_capacity(options);
    if (tiling->capacity != SNUG_UNSET)
        tiling->capacity -= MIN(untiled->plan->account.arena.tail, tiling->capacity);
    tiling->chain =
        (struct op_chain){.graph = model->graph,
                          .cost_model = &tiling->cost_model,
                          .share = options->share ? options->share : SNUG_SHARE_INPLACE};
    tiling->goal = (struct tile_goal){
        .untiled = arena_of(untiled),
        .work = untiled->work,
        .max_work = percent_of(limits->extra_work, untiled->work),
        .max_file_bytes =
            tiler ? MAX(percent_of(limits->extra_size, untiled->file_bytes), FREE_FILE_BYTES) -
                        plan_file_bytes(model)
                  : INT64_MAX / 2,
        .setup = untiled->setup,
        .techniques = snug_techniques(options),
        .effort = options->effort,
        .threads = snug_thread_count(options->threads),
        .deadline = &tiling->deadline};
    return list_main_steps(tiling);
}

static snug_status search(struct tiling *tiling, struct specialised *run)
{
    const snug_plan *untiled = tiling->untiled.plan;
    if (tiling->capacity != SNUG_UNSET &&
        objective_of(untiled) - untiled->account.arena.tail <= tiling->capacity)
        return SNUG_OK;
    TRY(snug_specialise_for_plan(&tiling->pool, tiling->model, &tiling->options, run, tiling->err));
    TRY(snug_promised_graph(&tiling->pool, run->graph, run->runtime, &tiling->chain.graph));
    TRY(snug_analyse_chain(&tiling->pool, &tiling->chain, tiling->options.keep_inputs));
    tiling->ceilings = (struct ceiling_search){
        .pool = &tiling->pool, .chain = &tiling->chain, .goal = &tiling->goal};
    TRY(snug_scan_ceilings(&tiling->ceilings));
    snug_dump(&tiling->options, PASS_TILE, "searched: schemes=%zu untiled=%" PRIu64,
              tiling->ceilings.schemes.count, tiling->goal.untiled);
    if (tiling->capacity != SNUG_UNSET)
        TRY(try_cheapest(tiling));
    TRY(try_smallest(tiling));
    return try_small_programs(tiling);
}

bool snug_can_tile(const snug_model *model)
{
    bool can = model->format->tiler;
    for (size_t id = 0; model->graph && !can && id < model->graph->ops.count; id++)
        can = model->graph->ops.at[id].attributes;
    return can;
}

snug_status snug_tile_model(const snug_model *model, const snug_tiling *limits,
                            const snug_options *options, uint64_t most_planned_ops,
                            snug_model **tiled, snug_error *err)
{
    struct tiling tiling = {.pool = snug_pool(options->allocator),
                            .model = model,
                            .options = *options,
                            .untiled = {.model = (snug_model *)model},
                            .most_planned_ops = most_planned_ops,
                            .err = err};
    struct specialised run = {0};
    tiling.options.capacity = tiling.options.reserve = SNUG_UNSET;
    tiling.options.algorithm = SNUG_ALGORITHM_AUTO;
    tiling.options.recompute = false; /* Later stages work on the tiled graph. */
    tiling.options.target = NULL;
    tiling.options.live_bytes = false;
    snug_deadline_start(&tiling.deadline, options);
    snug_deadline_nest(&tiling.deadline, &tiling.options);
    *tiled = NULL;
    snug_status status = prepare(&tiling, limits, options);
    if (status == SNUG_OK)
        status = search(&tiling, &run);
    if (status == SNUG_OK)
        status = snug_make_tiled_model(&tiling.pool, &tiling.untiled,
                                       tiling.best.plan ? &tiling.best : NULL, &tiling.cost_model,
                                       snug_deadline_passed(&tiling.deadline) ? TILING_STOPPED
                                       : is_spent(&tiling)                    ? TILING_CUT_SHORT
                                                                              : TILING_DONE,
                                       tiled, err);
    if (status != SNUG_OK) {
        snug_destroy_model(*tiled);
        *tiled = NULL;
    }
    drop_candidate(&tiling.next);
    drop_candidate(&tiling.best);
    snug_plan_destroy(tiling.untiled.plan);
    snug_graph_destroy(run.own_graph);
    snug_pool_free(&tiling.pool);
    return status;
}
