/* Chooses a compiled model's loops. Estimates do not tell what packs, so a few covers of a few
 * orders are planned. */
#include <math.h>

#include "base/dump.h"
#include "base/options.h"
#include "codegen/compiled.h"
#include "codegen/rows/search.h"
#include "driver/driver.h"

enum {
    MOST_STREAMED_OPS = 2000,
    MOST_ORDERS = 3,
    NEAR_MISSES = 6, /* Under a capacity, so many ceilings are tried before they fall faster. */
    USUAL_EXTRA_WORK = 10
};

struct streaming {
    struct pool pool;
    snug_model *model;
    snug_options options;
    struct deadline deadline;
    uint64_t usable;
    double extra_work;
    uint64_t least; /* The bytes and the work of the model as it is. */
    double work;
    struct row_search searches[MOST_ORDERS];
    size_t order_count;
    VEC(uint64_t) tried;
    snug_error *err;
};

static bool is_known_order(const struct streaming *it, struct ids ops)
{
    FOR_EACH_OF (const struct row_search, search, it->searches, it->order_count)
        if (search->chain.ops.count == ops.count &&
            (!ops.count || memcmp(search->chain.ops.at, ops.at, ops.count * sizeof *ops.at) == 0))
            return true;
    return false;
}

static snug_status survey(struct streaming *it, const snug_plan *plan)
{
    struct row_search search = {.pool = &it->pool};
    TRY(snug_survey_rows(&it->pool, &it->model->compiled->program, plan, &search.chain));
    if (!is_known_order(it, search.chain.ops))
        it->searches[it->order_count++] = search;
    return SNUG_OK;
}

/* The model keeps the units if they need fewer bytes than its own, or as many and less work. A
 * `work` of 0 says that they have no loops; their order is then noted for the search. */
static snug_status try_units(struct streaming *it, unit_vec units, bool keeps_order, double work)
{
    snug_model *model = it->model;
    struct compiled kept = *model->compiled;
    snug_graph *graph = NULL;
    snug_plan *plan = NULL;
    snug_status status = snug_graph_of_units(&model->compiled->program, units, &graph, it->err);
    model->graph = graph;
    model->compiled->keeps_order = keeps_order;
    model->compiled->has_loops = work > 0;
    if (status == SNUG_OK)
        status = snug_plan_units(model, &it->options, &plan, it->err);
    uint64_t bytes = status == SNUG_OK ? bytes_to_fit(plan) : SNUG_UNSET;
    bool is_better =
        bytes < it->least || (status == SNUG_OK && bytes == it->least && work < it->work);
    if (status == SNUG_OK && work == 0)
        status = survey(it, plan);
    snug_dump(&it->options, PASS_COMPILE, "planned: work=%.0f bytes=%" PRIu64, work, bytes);
    snug_plan_destroy(plan);
    snug_graph_destroy(is_better ? model->own_graph : graph);
    model->graph = model->own_graph = is_better ? graph : model->own_graph;
    if (is_better)
        it->least = bytes, it->work = work;
    else
        *model->compiled = kept;
    return status;
}

static bool is_over(struct streaming *it)
{
    return (it->usable != SNUG_UNSET && it->least <= it->usable) ||
           snug_deadline_passed(&it->deadline);
}

static snug_status try_aim(struct streaming *it, struct row_search *search, struct row_aim aim)
{
    struct row_cover cover = snug_find_cover(search, aim);
    uint64_t digest = cover.digest + 2 * (uint64_t)(search - it->searches);
    uint64_t bound = saturating_add(cover.peak, it->model->compiled->program.state_bytes);
    if (is_over(it) || cover.work > search->most_work || bound > it->least ||
        (bound == it->least && cover.work >= it->work))
        return SNUG_OK;
    FOR_EACH (const uint64_t, tried, it->tried)
        if (*tried == digest)
            return SNUG_OK;
    PUSH(&it->pool, it->tried, digest);
    TRY(snug_build_cover(&it->model->pool, search, aim, &cover));
    snug_dump(&it->options, PASS_COMPILE, "a cover: order=%td power=%d estimate=%" PRIu64,
              search - it->searches, aim.power, cover.peak);
    FOR_EACH (const struct unit, unit, cover.units)
        if (unit->loop)
            snug_dump(&it->options, PASS_COMPILE,
                      "  a loop: first=%" PRIu32 " last=%" PRIu32 " stages=%" PRIu32
                      " batch=%" PRId32,
                      unit->loop->stages->op, unit->op, unit->loop->count, unit->loop->batch);
    return try_units(it, cover.units, false, cover.work);
}

/* From the capacity down, the fastest cover that the estimates allow, until one really fits. */
static snug_status find_fastest_fit(struct streaming *it)
{
    uint64_t state = it->model->compiled->program.state_bytes;
    struct row_aim aim = {.ceiling = it->usable - MIN(state, it->usable)};
    for (int misses = 0; !is_over(it); misses++) {
        struct row_cover best = {.work = INFINITY};
        struct row_search *chosen = NULL;
        FOR_EACH_OF (struct row_search, search, it->searches, it->order_count) {
            struct row_cover cover = snug_find_cover(search, aim);
            if (cover.work < best.work && cover.work <= search->most_work)
                best = cover, chosen = search;
        }
        if (!chosen || !best.peak)
            break;
        TRY(try_aim(it, chosen, aim));
        aim.ceiling = best.peak - 1 - (misses < NEAR_MISSES ? 0 : best.peak / 16);
    }
    return SNUG_OK;
}

static snug_status find_smallest(struct streaming *it, struct row_search *search, uint64_t lowest)
{
    static const double SLACKS[] = {1, 1.03, 1.07, 1.15}, WEIGHTS[] = {0.03, 0.3, 3, 1000};
    static const struct {
        int power;
        bool reserves_rows;
    } SHAPES[] = {{8, false}, {2, false}, {4, true}};
    FOR_EACH_OF (const double, slack, SLACKS, COUNT_OF(SLACKS))
        TRY(try_aim(it, search, (struct row_aim){.ceiling = (uint64_t)((double)lowest * *slack)}));
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        FOR_EACH_OF (const double, weight, WEIGHTS, COUNT_OF(WEIGHTS))
            TRY(try_aim(it, search,
                        (struct row_aim){lowest + lowest / 16, SHAPES[i].power, *weight, false,
                                         SHAPES[i].reserves_rows}));
    for (uint64_t ceiling = lowest; ceiling < it->least; ceiling += ceiling / 16 + 1)
        TRY(try_aim(it, search,
                    (struct row_aim){.ceiling = ceiling, .weight = 0.01, .penalises_cuts = true}));
    return SNUG_OK;
}

/* The order that is best for whole tensors may part an operator from its reader, so the file's own
 * and one by depth are tried too. */
static snug_status list_orders(struct streaming *it)
{
    unit_vec by_depth = {0};
    if (it->options.keep_order)
        return SNUG_OK;
    TRY(try_units(it, (unit_vec){0}, true, 0));
    TRY(snug_order_by_depth(&it->model->pool, &it->model->compiled->program, &by_depth));
    return try_units(it, by_depth, true, 0);
}

static snug_status stream(struct streaming *it)
{
    uint64_t lowest[MOST_ORDERS] = {0};
    TRY(try_units(it, (unit_vec){0}, false, 0));
    if (is_over(it))
        return SNUG_OK;
    TRY(list_orders(it));
    for (size_t i = 0; i < it->order_count; i++) {
        TRY(snug_list_stretches(&it->searches[i], it->extra_work));
        lowest[i] = snug_lowest_ceiling(&it->searches[i]);
        if (is_over(it))
            return SNUG_OK;
    }
    if (it->usable != SNUG_UNSET)
        TRY(find_fastest_fit(it));
    for (size_t done = 0; done < it->order_count; done++) {
        size_t next = 0;
        for (size_t i = 1; i < it->order_count; i++)
            next = lowest[i] < lowest[next] ? i : next;
        TRY(find_smallest(it, &it->searches[next], lowest[next]));
        lowest[next] = SNUG_UNSET;
    }
    return SNUG_OK;
}

snug_status snug_compile_model(const snug_model *model, const snug_compiling *how,
                               const snug_options *options, snug_model **compiled, snug_error *err)
{
    snug_options named;
    TRY(snug_name_cpu(options, &named, err));
    if (how->feeds_rows && (model->forward || options->target))
        return BAD_INPUT(err, "no input can be fed by rows %s",
                         model->forward ? "to a training step" : "with a target");
    TRY(model->forward ? snug_compile_step(model, how, named.cpu, options, compiled, err)
                       : snug_lower_model(model, how, named.cpu, options->target, compiled, err));
    /* A loop over rows cannot be recomputed, and a training step gains more from recomputation. */
    if (how->keeps_tensors_whole || options->target || (model->forward && options->recompute) ||
        snug_chain_length(&(*compiled)->compiled->program) > MOST_STREAMED_OPS)
        return SNUG_OK;
    struct streaming it = {.pool = snug_pool(options->allocator),
                           .model = *compiled,
                           .options = *options,
                           .usable = snug_usable_capacity(options),
                           .least = SNUG_UNSET,
                           .err = err};
    it.extra_work = (how->extra_work >= 0      ? how->extra_work
                     : it.usable == SNUG_UNSET ? USUAL_EXTRA_WORK
                                               : 1e9) /
                    100;
    it.options.recompute = false;
    snug_deadline_start(&it.deadline, options);
    snug_deadline_nest(&it.deadline, &it.options);
    snug_status status = stream(&it);
    snug_pool_free(&it.pool);
    return status;
}
