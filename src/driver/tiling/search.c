/* The search estimates, and only a plan can tell. So the most promising schemes are planned, with
 * their groups turned round where that packs better. */
#include "driver/tiling/tiling.h"

#include "base/dump.h"
#include "base/options.h"
#include "base/race.h"
#include "base/techniques.h"
#include "pipeline/runtime/baseline.h"
#include "pipeline/search.h"

enum {
    FREE_FILE_BYTES = 4096,
    PLAN_FILE_BYTES = 384 /* Beside four for each tensor and buffer. */
};

struct tiling {
    struct pool pool;
    const snug_model *model;
    snug_options options; /* For candidates. */
    struct deadline deadline;
    struct cost_model cost_model;
    struct op_chain chain;
    struct tile_goal goal;
    scheme_vec schemes; /* The smallest estimate comes first. */
    struct candidate untiled, best, next;
    const struct scheme *leader; /* With these flips it gave the least arena, gain or not. */
    uint64_t flips, least;
    uint32_t candidates_left;
    bool broke_limit; /* The last candidate did. */
    snug_error *err;
};

static bool fits(const struct tiling *tiling, const struct candidate *candidate)
{
    return candidate->plan && tiling->goal.capacity != SNUG_UNSET &&
           arena_of(&tiling->untiled, candidate) <= tiling->goal.capacity;
}

static int64_t plan_file_bytes(const snug_model *model)
{
    return model->runtime ? PLAN_FILE_BYTES + 8 * (int64_t)model->graph->tensors.count : 0;
}

static bool keeps_limits(const struct tiling *tiling, const struct candidate *candidate)
{
    const struct tile_goal *goal = &tiling->goal;
    int64_t growth = (int64_t)candidate->file_bytes + plan_file_bytes(candidate->model) -
                     (int64_t)tiling->untiled.file_bytes - plan_file_bytes(tiling->model);
    const struct account *account = &candidate->plan->account;
    /* Kept inputs can make even the untiled model need more than it does with no plan. */
    if (account->runs.breaks_on ||
        (account->runs.exceeds_on && !tiling->untiled.plan->account.runs.exceeds_on))
        return false;
    return growth <= goal->most_file_bytes &&
           candidate->work <= tiling->untiled.work + (uint64_t)goal->most_work;
}

static bool gains(const struct tiling *tiling, const struct candidate *candidate)
{
    const struct tile_goal *goal = &tiling->goal;
    return candidate->plan->info.needed + added_overhead(&tiling->untiled, candidate) <
               tiling->untiled.plan->info.needed &&
           (fits(tiling, candidate) ||
            arena_of(&tiling->untiled, candidate) < goal->untiled - goal->untiled / LEAST_GAIN);
}

static void dump_candidate(const struct tiling *tiling, const struct scheme *scheme, uint64_t arena)
{
    const struct op_chain *chain = &tiling->chain;
    FOR_EACH_OF (const struct step_of_scheme, step, scheme->steps, scheme->count)
        snug_dump(&tiling->options, PASS_TILE, "%.200s to %.200s: %" PRIu32 " bands along axis %d",
                  op_at(chain, step->group.first)->name, op_at(chain, step->group.end - 1)->name,
                  step->band_count, step->group.axis);
    snug_dump(&tiling->options, PASS_TILE,
              "planned a candidate: estimate=%" PRIu64 " arena=%" PRIu64 " added_work=%" PRId64
              " within_limits=%d",
              snug_arena_of(chain, &tiling->goal, &scheme->cost), arena, scheme->cost.work,
              !tiling->broke_limit);
}

static snug_status try_scheme(struct tiling *tiling, const struct scheme *scheme, uint64_t flips)
{
    struct candidate *next = &tiling->next;
    tiling->candidates_left--;
    TRY(snug_plan_scheme(&tiling->pool, &tiling->untiled, &tiling->chain, scheme, flips,
                         &tiling->options, next, tiling->err));
    uint64_t arena = arena_of(&tiling->untiled, next);
    tiling->broke_limit = !keeps_limits(tiling, next);
    dump_candidate(tiling, scheme, arena);
    if (!tiling->broke_limit && arena < tiling->least) {
        tiling->least = arena;
        tiling->leader = scheme;
        tiling->flips = flips;
    }
    if (!tiling->broke_limit && arena == tiling->least && gains(tiling, next)) {
        drop_candidate(&tiling->best);
        tiling->best = *next;
        *next = (struct candidate){0};
    }
    drop_candidate(next);
    return SNUG_OK;
}

static bool is_over(struct tiling *tiling)
{
    return !tiling->candidates_left || fits(tiling, &tiling->best) ||
           snug_deadline_passed(&tiling->deadline);
}

static uint64_t estimate_of(const struct tiling *tiling, const struct scheme *scheme)
{
    return snug_arena_of(&tiling->chain, &tiling->goal, &scheme->cost);
}

/* Plans the cheapest scheme under the ceiling. A miss rules out those that are hardly smaller. */
static snug_status try_cheapest(void *context, struct round *round)
{
    struct tiling *tiling = context;
    const struct scheme *cheapest = NULL;
    FOR_EACH (const struct scheme, scheme, tiling->schemes)
        if ((int64_t)estimate_of(tiling, scheme) <= round->ceiling &&
            (!cheapest || is_cheaper(&scheme->cost, &cheapest->cost)))
            cheapest = scheme;
    if (!cheapest || is_over(tiling))
        return SNUG_OK;
    round->reached = (int64_t)estimate_of(tiling, cheapest);
    round->least_step = round->reached / ALIKE + 1;
    return try_scheme(tiling, cheapest, 0);
}

static snug_status try_fitting(struct tiling *tiling)
{
    uint64_t capacity = tiling->goal.capacity;
    return capacity == SNUG_UNSET
               ? SNUG_OK
               : snug_move_ceiling(&(struct ceiling_loop){
                     try_cheapest, tiling, &tiling->deadline, (int)tiling->candidates_left,
                     capacity, .ceiling = (int64_t)MIN(capacity, MAX_BYTES)});
}

/* Schemes with much the same peak pack much alike, so the first pass takes one of each. */
static snug_status try_smallest(struct tiling *tiling, const scheme_vec *schemes, bool *is_tried,
                                uint64_t alike)
{
    for (size_t i = 0; i < schemes->count && !is_over(tiling); i++) {
        uint64_t peak = schemes->at[i].cost.peak;
        bool is_new = !is_tried[i] && estimate_of(tiling, &schemes->at[i]) < tiling->least;
        for (size_t j = 0; j < schemes->count && is_new; j++) {
            uint64_t other = schemes->at[j].cost.peak;
            is_new = !is_tried[j] || MAX(peak, other) - MIN(peak, other) >= peak / alike;
        }
        if (is_new)
            TRY(try_scheme(tiling, &schemes->at[i], 0));
        is_tried[i] |= is_new && !tiling->broke_limit;
    }
    return SNUG_OK;
}

static snug_status try_flips(struct tiling *tiling)
{
    const struct scheme *scheme = tiling->leader;
    uint64_t enough = scheme ? estimate_of(tiling, scheme) : 0;
    for (size_t group = 1; scheme && group < MIN(scheme->count, 64) && !is_over(tiling) &&
                           tiling->least > enough + enough / ALIKE;
         group++)
        TRY(try_scheme(tiling, scheme, tiling->flips ^ (uint64_t)1 << group));
    return SNUG_OK;
}

static snug_status try_schemes(struct tiling *tiling, const struct tile_goal *goal)
{
    scheme_vec schemes = {0};
    uint32_t candidates =
        LEAST_CANDIDATES + tiling->goal.effort * tiling->goal.effort / CANDIDATES_DIVISOR;
    bool *is_tried;
    TRY(snug_find_schemes(&tiling->pool, &tiling->chain, goal, &schemes));
    NEW(&tiling->pool, is_tried, schemes.count);
    tiling->candidates_left = candidates;
    tiling->schemes = schemes;
    snug_dump(&tiling->options, PASS_TILE, "searched: schemes=%zu untiled=%" PRIu64, schemes.count,
              goal->untiled);
    TRY(try_fitting(tiling));
    tiling->candidates_left = candidates;
    TRY(try_smallest(tiling, &schemes, is_tried, ALIKE));
    tiling->candidates_left += candidates / 2;
    TRY(try_flips(tiling));
    return try_smallest(tiling, &schemes, is_tried, UINT64_MAX);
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

static int64_t percent_of(double percent, uint64_t whole)
{
    return (int64_t)MIN(percent / 100 * (double)whole, 1e18);
}

static snug_status survey(struct tiling *tiling, const snug_tiling *limits,
                          const snug_options *options)
{
    const snug_model *model = tiling->model;
    const struct tiler *tiler = model->format->tiler;
    struct candidate *untiled = &tiling->untiled;
    TRY(snug_plan_model(model, &tiling->options, &untiled->plan, tiling->err));
    untiled->file_bytes = tiler ? tiler->bytes_of(model).size : 0;
    TRY(snug_find_cost_model(&tiling->pool, model, untiled->plan->kernels, &tiling->cost_model,
                             tiling->err));
    snug_weigh_candidate(&tiling->cost_model, untiled);
    tiling->chain =
        (struct op_chain){.graph = model->graph,
                          .cost_model = &tiling->cost_model,
                          .share = options->share ? options->share : SNUG_SHARE_INPLACE};
    tiling->goal = (struct tile_goal){
        .untiled = MAX(untiled->plan->info.needed, untiled->setup),
        .capacity = options->target ? SNUG_UNSET : snug_usable_capacity(options),
        .most_work = percent_of(limits->extra_work, untiled->work),
        .most_file_bytes =
            tiler ? MAX(percent_of(limits->extra_size, untiled->file_bytes), FREE_FILE_BYTES) -
                        plan_file_bytes(model)
                  : INT64_MAX / 2,
        .setup = untiled->setup,
        .effort = options->effort,
        .threads = snug_thread_count(options->threads),
        .deadline = &tiling->deadline};
    tiling->goal.techniques = snug_techniques(options);
    return list_main_steps(tiling);
}

static snug_status search(struct tiling *tiling, struct specialised *run)
{
    struct tile_goal smallest = tiling->goal;
    if (tiling->goal.capacity != SNUG_UNSET &&
        tiling->untiled.plan->info.needed <= tiling->goal.capacity)
        return SNUG_OK;
    TRY(snug_specialise_for_plan(&tiling->pool, tiling->model, &tiling->options, run, tiling->err));
    TRY(snug_promised_graph(&tiling->pool, run->graph, run->runtime, &tiling->chain.graph));
    TRY(snug_survey_chain(&tiling->pool, &tiling->chain, tiling->options.keep_inputs));
    tiling->options.keep_order = true;
    tiling->options.effort -= tiling->options.effort > 2;
    TRY(try_schemes(tiling, &tiling->goal));
    /* What was meant to fit did not, or nothing was found near the capacity. */
    smallest.capacity = SNUG_UNSET;
    return tiling->goal.capacity == SNUG_UNSET || fits(tiling, &tiling->best)
               ? SNUG_OK
               : try_schemes(tiling, &smallest);
}

bool snug_can_tile(const snug_model *model)
{
    bool can = model->format->tiler;
    for (size_t id = 0; model->graph && !can && id < model->graph->ops.count; id++)
        can = model->graph->ops.at[id].attributes;
    return can;
}

snug_status snug_tile_model(const snug_model *model, const snug_tiling *limits,
                            const snug_options *options, snug_model **tiled, snug_error *err)
{
    struct tiling tiling = {.pool = snug_pool(options->allocator),
                            .model = model,
                            .options = *options,
                            .untiled = {.model = (snug_model *)model},
                            .least = SNUG_UNSET,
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
    snug_status status = survey(&tiling, limits, options);
    if (status == SNUG_OK)
        status = search(&tiling, &run);
    if (status == SNUG_OK)
        status = snug_hand_out_tiled(&tiling.pool, &tiling.untiled,
                                     tiling.best.plan ? &tiling.best : NULL, &tiling.cost_model,
                                     snug_deadline_passed(&tiling.deadline), tiled, err);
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
