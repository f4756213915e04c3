#include "formats/model.h"

#include <string.h>

#include "pipeline/runtime/baseline.h"

snug_status snug_create_model(const snug_allocator *allocator, const char *name, snug_model **model)
{
    struct pool pool = snug_pool(allocator);
    NEW(&pool, *model, 1);
    (*model)->pool = pool;
    NEED((*model)->name = snug_copy_text(&(*model)->pool, name, strlen(name)));
    return SNUG_OK;
}

void snug_borrow_model(snug_model *view, const snug_model *model)
{
    struct pool pool = view->pool;
    memcpy(view, model, offsetof(snug_model, parent));
    view->pool = pool;
}

void snug_adopt_parent(snug_model *model, const snug_model *parent)
{
    model->parent = (snug_model *)parent;
    atomic_fetch_add(&model->parent->child_count, 1);
}

/* Recurses once for each time that a model was tiled. */
void snug_destroy_model(snug_model *model)
{
    if (model && atomic_fetch_sub(&model->child_count, 1) == 0) {
        struct pool pool = model->pool; /* The model lies in its own pool. */
        if (model->close_files)
            model->close_files(model);
        snug_destroy_model(model->parent);
        snug_graph_destroy(model->own_graph);
        snug_graph_destroy(model->own_forward);
        snug_heap_destroy(model->own_heap);
        snug_choices_destroy(model->choices); /* No view is made of an instance. */
        snug_pool_free(&pool);
    }
}

snug_status snug_specialise(struct pool *pool, const snug_model *model, const char *kernels,
                            struct specialised *specialised, snug_error *err)
{
    *specialised = (struct specialised){
        .graph = model->graph, .runtime = model->runtime, .kernels = model->kernels};
    if (!kernels || !model->format->specialise)
        return SNUG_OK;
    TRY(model->format->specialise(pool, model, kernels, specialised, err));
    specialised->own_graph->tied = model->graph->tied;
    return SNUG_OK;
}

snug_status snug_leave_runtime(struct pool *pool, struct specialised *specialised, snug_error *err)
{
    snug_graph *with_scratch;
    snug_status status =
        snug_graph_with_scratch(pool, specialised->graph, specialised->runtime, &with_scratch, err);
    specialised->runtime = NULL;
    specialised->has_added_tensors = with_scratch;
    if (with_scratch) {
        snug_graph_destroy(specialised->own_graph);
        specialised->graph = specialised->own_graph = with_scratch;
    }
    return status;
}

void snug_finish_with(struct specialised *specialised, snug_plan *plan)
{
    if (plan)
        plan->kernels = specialised->kernels;
    if (plan && specialised->has_added_tensors)
        plan->own_graph = specialised->own_graph;
    else
        snug_graph_destroy(specialised->own_graph);
}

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
        status = snug_plan_for(run.graph, run.runtime, options, plan, err);
    snug_finish_with(&run, *plan);
    snug_pool_free(&pool);
    return status;
}
