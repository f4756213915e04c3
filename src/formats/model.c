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
        for (size_t i = 0; i < COUNT_OF(model->own_earlier); i++)
            snug_graph_destroy(model->own_earlier[i]);
        snug_heap_destroy(model->own_heap);
        snug_choices_destroy(model->choices); /* No view is made of an instance. */
        snug_pool_free(&pool);
    }
}

static snug_status specialise(struct pool *pool, const snug_model *model, const char *kernels,
                              bool is_presumed, struct specialised *specialised, snug_error *err)
{
    *specialised = (struct specialised){
        .graph = model->graph, .runtime = model->runtime, .kernels = model->kernels};
    if (!kernels || !model->format->specialise)
        return SNUG_OK;
    TRY(model->format->specialise(pool, model, kernels, is_presumed, specialised, err));
    specialised->own_graph->tied = model->graph->tied;
    return SNUG_OK;
}

snug_status snug_specialise(struct pool *pool, const snug_model *model, const char *kernels,
                            struct specialised *specialised, snug_error *err)
{
    return specialise(pool, model, kernels, false, specialised, err);
}

snug_status snug_specialise_for_presumed(struct pool *pool, const snug_model *model,
                                         const char *kernels, struct specialised *specialised,
                                         snug_error *err)
{
    return specialise(pool, model, kernels, true, specialised, err);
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
