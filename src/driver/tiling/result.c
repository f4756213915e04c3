/* Builds the model that tiling returns, and its figures for the summary. */
#include "driver/tiling/tiling.h"

static snug_status list_new_types(snug_model *model, const snug_graph *old, struct tiled *tiled)
{
    struct names known = {0};
    uint32_t earlier;
    for (size_t id = 0; id < old->ops.count; id++)
        TRY(snug_names_add(&model->pool, &known, old->ops.at[id].type, 0, &earlier));
    for (size_t id = 0; id < model->graph->ops.count; id++) {
        const char *type = model->graph->ops.at[id].type;
        TRY(snug_names_add(&model->pool, &known, type, 0, &earlier));
        if (earlier == SNUG_NONE)
            NEED(tiled->new_types = snug_format(&model->pool, "%s%s%s", tiled->new_types,
                                                *tiled->new_types ? ", " : "", type));
    }
    return SNUG_OK;
}

static snug_status copy_buffers(struct pool *pool, const snug_plan *own, struct tiled *tiled)
{
    NEW(pool, tiled->own_buffers, own->buffers.count);
    for (size_t i = 0; i < own->buffers.count; i++) {
        const char *name = own->buffers.at[i].name;
        tiled->own_buffers[i] = own->buffers.at[i];
        NEED(tiled->own_buffers[i].name = snug_copy_text(pool, name, strlen(name)));
    }
    tiled->own_buffer_count = own->buffers.count;
    return SNUG_OK;
}

static snug_status keep_own_layout(struct pool *pool, const struct candidate *untiled,
                                   snug_model *model, struct tiled *tiled, snug_error *err)
{
    snug_plan *own;
    TRY(snug_runtime_plan(pool, untiled->model, untiled->plan, &own, err));
    snug_status status = copy_buffers(&model->pool, own, tiled);
    snug_plan_destroy(own);
    return status;
}

static snug_status make_model(struct pool *pool, const snug_model *old,
                              const struct candidate *tiled, const struct cost_model *cost_model,
                              snug_model **model, snug_error *err)
{
    if (tiled && old->runtime)
        return snug_reread_candidate(pool, old, tiled, model, err);
    if (tiled && old->format->tiler)
        return snug_reread_program(pool, old, cost_model, &tiled->program, model, err);
    if (tiled)
        return snug_wrap_program(pool, old, &tiled->program, model, err);
    TRY(snug_create_model(&pool->allocator, old->name, model));
    snug_borrow_model(*model, old);
    snug_adopt_parent(*model, old);
    return SNUG_OK;
}

static size_t count_steps(const snug_graph *graph)
{
    size_t count = 0;
    FOR_EACH (const struct op, op, graph->ops)
        count += !op->folded;
    return count;
}

static size_t count_tiled(const snug_graph *old, const struct candidate *tiled)
{
    size_t count = old->regions.at[SNUG_MAIN_REGION].order.count;
    FOR_EACH (const struct tile_node, node, tiled->program.nodes)
        count -= node->kind == NODE_WHOLE;
    return count;
}

static uint64_t file_bytes_of(const snug_model *model)
{
    return model->format->tiler ? model->format->tiler->bytes_of(model).size : 0;
}

static snug_status note_blockers(struct pool *pool, snug_model *model, const char *kernels,
                                 struct tiled *summary, snug_error *err)
{
    struct cost_model cost_model;
    TRY(snug_find_cost_model(pool, model, &(struct tiled_for){.kernels = kernels}, &cost_model,
                             err));
    NEW(&model->pool, summary->why_whole, model->graph->ops.count);
    for (size_t id = 0; id < model->graph->ops.count; id++)
        if (!summary->info.tiled_ops || (model->graph->ops.at[id].kind != KIND_SLICE &&
                                         model->graph->ops.at[id].kind != KIND_GATHER))
            summary->why_whole[id] = cost_model.access_maps[id].why_whole;
    return SNUG_OK;
}

snug_status snug_make_tiled_model(struct pool *pool, const struct candidate *untiled,
                                  const struct candidate *tiled,
                                  const struct cost_model *cost_model, enum tiling_end end,
                                  snug_model **model, snug_error *err)
{
    const snug_model *old = untiled->model;
    const struct candidate *last = tiled ? tiled : untiled;
    uint64_t overhead = cost_model->is_default ? 0 : (uint64_t)MAX(last->overhead, 0);
    struct tiled *summary;
    TRY(make_model(pool, old, tiled, cost_model, model, err));
    NEW(&(*model)->pool, summary, 1);
    (*model)->tiled = summary;
    *summary = (struct tiled){.info = {.ops_before = count_steps(old->graph),
                                       .ops_after = count_steps((*model)->graph),
                                       .tiled_ops = tiled ? count_tiled(old->graph, tiled) : 0,
                                       .needed_before = untiled->plan->info.needed,
                                       .added_overhead = overhead,
                                       .work_before = untiled->work,
                                       .work_after = last->work,
                                       .file_bytes_before = file_bytes_of(old),
                                       .file_bytes_after = file_bytes_of(*model)},
                              .own_need = untiled->plan->account.own_need,
                              .setup = last->setup,
                              .needed = last->plan->info.needed,
                              .arena = MAX(last->plan->info.needed, last->setup) + overhead +
                                       untiled->plan->account.arena.tail,
                              .new_types = "",
                              .end = end};
    TRY(note_blockers(pool, *model, untiled->plan->kernels, summary, err));
    if (!tiled || !old->runtime)
        return SNUG_OK;
    (*model)->added_overhead = overhead;
    TRY(keep_own_layout(pool, untiled, *model, summary, err));
    return list_new_types(*model, old->graph, summary);
}
