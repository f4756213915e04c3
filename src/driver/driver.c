#include "driver/driver.h"

#include "pipeline/runtime/baseline.h"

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
    TRY(snug_specialise(pool, model, options->kernels, specialised, err));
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

snug_status snug_plan_model(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    if (!model->graph)
        return snug_plan_buffers(&model->buffers, options, plan, err);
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
