/* Models that are made from a program: a bare graph, or a file that is written and read back. */
#include "driver/tiling/tiling.h"
#include "formats/native/graph/graph_file.h"

struct collector {
    struct pool *pool;
    VEC(uint8_t) bytes;
    struct out out;
};

static bool collect(void *context, const void *data, size_t size)
{
    struct collector *collector = context;
    if (snug_grow(collector->pool, &collector->bytes.at, &collector->bytes.room,
                  collector->bytes.count + size + 1, 1) != SNUG_OK)
        return false;
    memcpy(collector->bytes.at + collector->bytes.count, data, size);
    collector->bytes.count += size;
    return true;
}

static snug_status start_model(const snug_allocator *allocator, const snug_model *old,
                               snug_model **model)
{
    TRY(snug_create_model(allocator, old->name, model));
    snug_adopt_parent(*model, old);
    (*model)->original = old;
    (*model)->format = old->format;
    (*model)->source = old->source;
    (*model)->kernels = old->kernels;
    (*model)->load_options = old->load_options;
    (*model)->external_data = old->external_data;
    return SNUG_OK;
}

static snug_status start_file(struct pool *scratch, const snug_model *old, snug_model **model,
                              struct collector **collector)
{
    TRY(start_model(&scratch->allocator, old, model));
    NEW(scratch, *collector, 1);
    (*collector)->pool = &(*model)->pool;
    (*collector)->out.sink = collect;
    (*collector)->out.context = *collector;
    return SNUG_OK;
}

static snug_status copy_alias_hints(struct pool *scratch, snug_model *model,
                                    const struct tiled_program *program)
{
    snug_graph *graph = model->own_graph;
    struct names nodes = {0};
    uint32_t earlier;
    uint16_t *tied;
    NEW(&graph->pool, tied, graph->ops.count);
    for (uint32_t n = 0; !model->runtime && n < program->nodes.count; n++) {
        const char *name = snug_name_of_node(scratch, n);
        NEED(name);
        TRY(snug_names_add(scratch, &nodes, name, n, &earlier));
    }
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        uint32_t node = model->runtime ? id : snug_names_find(&nodes, graph->ops.at[id].name);
        tied[id] = node < program->nodes.count ? program->nodes.at[node].tied : UINT16_MAX;
    }
    graph->tied = tied;
    return SNUG_OK;
}

static snug_status read_back(struct pool *scratch, snug_model *model, struct collector *collector,
                             const struct tiled_program *program, snug_error *err)
{
    if (!snug_flush(&collector->out))
        return SNUG_NO_MEMORY;
    TRY(model->format->read_bytes(
        scratch, model, (struct bytes){collector->bytes.at, collector->bytes.count}, err));
    return copy_alias_hints(scratch, model, program);
}

snug_status snug_reread_program(struct pool *scratch, const snug_model *old,
                                const struct cost_model *cost_model,
                                const struct tiled_program *program, snug_model **model,
                                snug_error *err)
{
    struct collector *collector;
    TRY(start_file(scratch, old, model, &collector));
    TRY(old->format->tiler->write(scratch, old, cost_model, program, &collector->out, err));
    return read_back(scratch, *model, collector, program, err);
}

snug_status snug_reread_candidate(struct pool *scratch, const snug_model *old,
                                  const struct candidate *candidate, snug_model **model,
                                  snug_error *err)
{
    struct collector *collector;
    TRY(start_file(scratch, old, model, &collector));
    TRY(old->format->rewrite(scratch, candidate->model, candidate->plan, &collector->out, err));
    return read_back(scratch, *model, collector, &candidate->program, err);
}

snug_status snug_wrap_program(struct pool *scratch, const snug_model *old,
                              const struct tiled_program *program, snug_model **model,
                              snug_error *err)
{
    TRY(start_model(&scratch->allocator, old, model));
    (*model)->format = &snug_graph_format;
    TRY(snug_graph_of_program(scratch, old->graph, program, &(*model)->own_graph, err));
    (*model)->graph = (*model)->own_graph;
    return SNUG_OK;
}
