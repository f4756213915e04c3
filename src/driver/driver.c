#include "driver/driver.h"

#include "base/options.h"
#include "driver/arena.h"
#include "pipeline/runtime/baseline.h"
#include "pipeline/search.h"

static snug_status survey_original(struct pool *pool, const snug_model *model,
                                   const snug_options *options, struct baseline *baseline,
                                   snug_error *err)
{
    struct specialised run;
    snug_status status = snug_specialise(pool, model->original, options->kernels, &run, err);
    if (status == SNUG_OK)
        status = snug_survey_baseline(pool, run.graph, run.runtime, options, baseline, err);
    snug_graph_destroy(run.own_graph);
    baseline->added = model->added_overhead;
    baseline->layout = LAYOUT_NEW;
    return status;
}

snug_status snug_specialise_for_plan(struct pool *pool, const snug_model *model,
                                     const snug_options *options, struct specialised *specialised,
                                     snug_error *err)
{
    struct runtime_model *runtime;
    struct baseline *baseline;
    TRY((options->cpu ? snug_specialise_for_presumed
                      : snug_specialise)(pool, model, options->kernels, specialised, err));
    if (options->target)
        return snug_leave_runtime(pool, specialised, err);
    /* A classic algorithm is there to be compared with, so it is left to do what it does. */
    if (!model->runtime || model->runtime->frozen || options->algorithm != SNUG_ALGORITHM_AUTO)
        return SNUG_OK;
    NEW(pool, baseline, 1);
    NEED(runtime = snug_copy(pool, specialised->runtime, sizeof *runtime));
    TRY(model->original
            ? survey_original(pool, model, options, baseline, err)
            : snug_survey_baseline(pool, specialised->graph, runtime, options, baseline, err));
    runtime->baseline = baseline;
    specialised->runtime = runtime;
    return SNUG_OK;
}

snug_status snug_runtime_plan(struct pool *pool, const snug_model *model, const snug_plan *ours,
                              snug_plan **own, snug_error *err)
{
    snug_options options = ours->account.options;
    struct specialised run;
    options.allocator = &pool->allocator;
    *own = NULL;
    snug_status status = snug_specialise(pool, model, ours->kernels, &run, err);
    if (status == SNUG_OK)
        status = snug_own_plan(run.graph, run.runtime, &options, own, err);
    snug_graph_destroy(run.own_graph);
    return status;
}

static snug_status plan_head(const snug_model *model, const snug_options *options, snug_plan **plan,
                             snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    struct specialised run;
    snug_status status = snug_specialise_for_plan(&pool, model, options, &run, err);
    *plan = NULL;
    if (status == SNUG_OK)
        status = snug_run_pipeline(
            (struct plan_request){run.graph, run.runtime, options, .err = err}, plan);
    snug_finish_with(&run, *plan);
    snug_pool_free(&pool);
    return status;
}

snug_status snug_own_data_of(const snug_model *model, const snug_options *options,
                             struct own_data *data, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = model->format->processors->measure(&pool, model, options->cpu,
                                                            options->kernels, NULL, data, err);
    snug_pool_free(&pool);
    return status;
}

/* Keeps the plan only if it has an arena, and the options that were asked for. */
static snug_status plan_arena(const snug_model *model, const snug_options *options,
                              const snug_options *for_head, snug_plan **plan, snug_error *err)
{
    snug_status status = plan_head(model, for_head, plan, err);
    if (!*plan)
        return status;
    (*plan)->account.options.capacity = options->capacity;
    (*plan)->account.options.reserve = options->reserve;
    return snug_hand_out(snug_size_arenas(model, options, *plan, err), plan);
}

/* The head gets what the tail leaves. A new order can pad the tail otherwise or raise the set-up
 * peak, and then the given order is tried too. */
static snug_status plan_for_cpu(const snug_model *model, const snug_options *options,
                                snug_plan **plan, snug_error *err)
{
    uint64_t usable = snug_usable_capacity(options);
    snug_options for_head = *options;
    struct own_data given;
    snug_plan *other;
    TRY(snug_own_data_of(model, options, &given, err));
    for_head.capacity = usable == SNUG_UNSET ? usable : usable - MIN(given.tail, usable);
    for_head.reserve = SNUG_UNSET;
    snug_status planned = plan_arena(model, options, &for_head, plan, err);
    if (!*plan)
        return planned;
    const snug_arena *arena = &(*plan)->account.arena;
    if (arena->total > whole_arena(arena->head, &given) &&
        (usable == SNUG_UNSET || arena->total > usable)) {
        struct best best = {*plan, rank_of(arena->total, 0, 0)};
        for_head.keep_order = true;
        snug_status status = plan_arena(model, options, &for_head, &other, err);
        if (other)
            snug_keep_best(&best, other, rank_of(other->account.arena.total, 0, 0));
        *plan = best.plan;
        TRY(snug_hand_out(status == SNUG_BAD_INPUT ? SNUG_OK : status, plan));
    }
    return snug_judge_arena(*plan, options, err);
}

snug_status snug_plan_model(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    *plan = NULL;
    if (!model->graph)
        return snug_plan_buffers(&model->buffers, options, plan, err);
    return options->cpu ? plan_for_cpu(model, options, plan, err)
                        : plan_head(model, options, plan, err);
}
