#include "formats/model.h"

#include <string.h>

#include "planner/baseline.h"

snug_status snug_create_model(const snug_allocator *allocator, const char *name, snug_model **model)
{
    struct pool pool = snug_pool(allocator);
    NEW(&pool, *model, 1);
    (*model)->pool = pool;
    NEED((*model)->name = snug_copy_text(&(*model)->pool, name, strlen(name)));
    return SNUG_OK;
}

void snug_destroy_model(snug_model *model)
{
    if (model) {
        struct pool pool = model->pool; /* The model lies in its own pool. */
        snug_destroy_model(model->own_original);
        snug_graph_destroy(model->own_graph);
        snug_graph_destroy(model->forward);
        snug_heap_destroy(model->own_heap);
        snug_choices_destroy(model->choices);
        snug_pool_free(&pool);
    }
}

snug_status snug_specialise(struct pool *pool, const snug_model *model, const char *kernels,
                            struct specialised *specialised, snug_error *err)
{
    *specialised = (struct specialised){
        .graph = model->graph, .consumer = model->consumer, .kernels = model->kernels};
    if (!kernels || !model->format->specialise)
        return SNUG_OK;
    return model->format->specialise(pool, model, kernels, specialised, err);
}

static snug_status survey_original(struct pool *pool, const snug_model *model,
                                   const snug_options *options, struct baseline *baseline,
                                   snug_error *err)
{
    struct specialised run;
    snug_status status = snug_specialise(pool, model->original, options->kernels, &run, err);
    if (status == SNUG_OK)
        status = snug_survey_baseline(pool, run.graph, run.consumer, options, baseline, err);
    snug_graph_destroy(run.own_graph);
    baseline->added = model->added_overhead;
    baseline->layout = LAYOUT_NEW;
    return status;
}

snug_status snug_specialise_for_plan(struct pool *pool, const snug_model *model,
                                     const snug_options *options, struct specialised *specialised,
                                     snug_error *err)
{
    struct consumer *consumer;
    struct baseline *baseline;
    TRY(snug_specialise(pool, model, options->kernels, specialised, err));
    /* A classic algorithm is there to be compared with, so it is left to do what it does. */
    if (!model->consumer || model->consumer->frozen || options->target ||
        options->algorithm != SNUG_ALGORITHM_AUTO)
        return SNUG_OK;
    NEW(pool, baseline, 1);
    NEED(consumer = snug_copy(pool, specialised->consumer, sizeof *consumer));
    TRY(model->original
            ? survey_original(pool, model, options, baseline, err)
            : snug_survey_baseline(pool, specialised->graph, consumer, options, baseline, err));
    consumer->baseline = baseline;
    specialised->consumer = consumer;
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
        status = snug_own_plan(run.graph, run.consumer, &options, own, err);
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
        status = snug_plan_for(run.graph, run.consumer, options, plan, err);
    if (*plan)
        (*plan)->kernels = run.kernels;
    snug_graph_destroy(run.own_graph);
    snug_pool_free(&pool);
    return status;
}
