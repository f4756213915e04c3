/* The public call that joins models. */
#include "transform/join/join.h"

#include "api/files.h"
#include "formats/native/graph/graph_file.h"

/* A file's name without its folders and its extension, and with a number if that is taken. */
static snug_status name_part(struct pool *pool, const char *path, struct names *taken,
                             const char **name)
{
    const char *leaf = file_name_of(path);
    uint32_t earlier;
    NEED(*name = snug_copy_text(pool, leaf, strcspn(leaf, ".")));
    for (size_t number = 2; snug_names_find(taken, *name) != SNUG_NONE; number++)
        NEED(*name = snug_format(pool, "%.*s %zu", (int)strcspn(leaf, "."), leaf, number));
    return snug_names_add(pool, taken, *name, 0, &earlier);
}

/* The model's own runtime cannot run the joined plan, so its kernels' scratch becomes tensors. */
static snug_status prepare_part(struct pool *pool, const snug_model *model, struct specialised *run,
                                snug_model *joined, snug_error *err)
{
    if (!model || !model->graph || model->compiled)
        return BAD_INPUT(err, "%s: only models with operators can be joined, and no compiled ones",
                         model ? model->name : "NULL");
    TRY(snug_specialise(pool, model, NULL, run, err));
    TRY(snug_leave_runtime(pool, run, err));
    for (size_t i = 0; i <= model->joined_sources.count; i++) {
        const char *source = i ? model->joined_sources.at[i - 1] : model->source;
        if (source)
            NEED(source = snug_copy_text(&joined->pool, source, strlen(source)));
        PUSH(&joined->pool, joined->joined_sources, source);
    }
    return SNUG_OK;
}

static snug_status join(struct pool *pool, const snug_model *const *models, size_t count,
                        const char *const *shared, size_t shared_count, snug_model *joined,
                        snug_error *err)
{
    struct joined_part *parts;
    struct specialised *runs;
    struct names taken = {0};
    snug_status status = SNUG_OK;
    NEW(pool, parts, count);
    NEW(pool, runs, count);
    TRY(snug_graph_create(&pool->allocator, &joined->own_graph, err));
    joined->graph = joined->own_graph;
    joined->format = &snug_graph_format;
    for (size_t i = 0; i < count && status == SNUG_OK; i++) {
        status = prepare_part(pool, models[i], &runs[i], joined, err);
        if (status == SNUG_OK)
            status = name_part(pool, models[i]->name, &taken, &parts[i].name);
        parts[i].graph = status == SNUG_OK ? runs[i].graph : NULL;
    }
    if (status == SNUG_OK)
        status = snug_join_graphs(pool, parts, count, shared, shared_count, joined->own_graph, err);
    for (size_t i = 0; i < count; i++)
        snug_finish_with(&runs[i], NULL);
    return status;
}

snug_status snug_model_join(const snug_model *const *models, size_t count,
                            const char *const *shared, size_t shared_count, snug_model **joined,
                            snug_error *err)
{
    REFUSE_NULL(joined, err);
    snug_error own = {0};
    bool is_complete = count && models && *models && (shared || !shared_count);
    *joined = NULL;
    for (size_t i = 0; is_complete && i < shared_count; i++)
        is_complete = shared[i];
    if (!is_complete)
        return snug_conclude(BAD_INPUT(&own, "there is no model, or a pattern is NULL"), &own, err);
    struct pool pool = snug_pool(&(*models)->pool.allocator);
    snug_status status = snug_create_model(&pool.allocator, "joined", joined);
    if (status == SNUG_OK)
        status = join(&pool, models, count, shared, shared_count, *joined, &own);
    snug_pool_free(&pool);
    if (status != SNUG_OK) {
        snug_destroy_model(*joined);
        *joined = NULL;
    }
    return snug_conclude(status, &own, err);
}
