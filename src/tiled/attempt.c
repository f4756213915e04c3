/* A draft counts only once it has been written, read back like any model, planned and checked. */
#include "tiled/tiled.h"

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

/* Makes an empty model like the old, and a collector for its bytes. */
static snug_status start_model(struct pool *scratch, const snug_model *old, snug_model **model,
                               struct collector **collector)
{
    TRY(snug_create_model(&scratch->allocator, old->name, model));
    (*model)->format = old->format;
    (*model)->kernels = old->kernels;
    NEW(scratch, *collector, 1);
    (*collector)->pool = &(*model)->pool;
    (*collector)->out.sink = collect;
    (*collector)->out.context = *collector;
    return SNUG_OK;
}

static snug_status read_back(struct pool *scratch, snug_model *model, struct collector *collector,
                             snug_error *err)
{
    if (!snug_flush(&collector->out))
        return SNUG_NO_MEMORY;
    return model->format->read_bytes(
        scratch, model, (struct bytes){collector->bytes.at, collector->bytes.count}, err);
}

void snug_weigh_attempt(const struct tariff *tariff, struct attempt *attempt)
{
    const snug_graph *graph = attempt->model->graph;
    const struct tensor_overhead *price = &tariff->tensors;
    attempt->overhead = graph->tensors.count * price->kept;
    attempt->setup = price->setup + graph->tensors.count * price->setup_per_tensor;
    attempt->work = 0;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        attempt->setup += in_arena(graph, t) ? price->setup_per_buffer : 0;
    for (size_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        if (!op->outputs.count || op->outputs.at[0] == SNUG_NONE)
            continue;
        const struct tensor *output = &graph->tensors.at[op->outputs.at[0]];
        struct box box = snug_whole_box(output);
        attempt->overhead += (uint64_t)overhead_of(
            &tariff->cuttings[id].overhead, output->rank ? output->shape[output->rank - 1] : 1);
        attempt->work += tariff->cuttings[id].work * box_elements(&box);
    }
}

/* `tied` must lie in the model's pool. */
static snug_status mean_ties(snug_model *model, const uint16_t *tied)
{
    struct consumer *consumer;
    NEED(tied);
    NEED(consumer = snug_copy(&model->pool, model->consumer, sizeof *consumer));
    consumer->tied = tied;
    model->consumer = consumer;
    return SNUG_OK;
}

static snug_status write_and_read(struct pool *scratch, const snug_model *model,
                                  const struct line *line, struct attempt *attempt, snug_error *err)
{
    struct collector *collector;
    struct tariff tariff;
    TRY(start_model(scratch, model, &attempt->model, &collector));
    TRY(model->format->tiler->write(scratch, model, line->tariff, &attempt->draft, &collector->out,
                                    err));
    TRY(read_back(scratch, attempt->model, collector, err));
    TRY(model->format->tiler->find_tariff(scratch, attempt->model, NULL, &tariff, err));
    snug_weigh_attempt(&tariff, attempt);
    return SNUG_OK;
}

snug_status snug_attempt_recipe(struct pool *pool, const struct attempt *untiled,
                                const struct line *line, const struct recipe *recipe,
                                uint64_t flips, const snug_options *options,
                                struct attempt *attempt, snug_error *err)
{
    struct pool scratch = snug_pool(&pool->allocator);
    uint16_t *tied;
    TRY(snug_make_draft(pool, line, recipe, flips, &attempt->draft));
    snug_status status = write_and_read(&scratch, untiled->model, line, attempt, err);
    snug_pool_free(&scratch);
    TRY(status);
    NEW(&attempt->model->pool, tied, attempt->model->graph->ops.count);
    for (size_t id = 0; id < attempt->model->graph->ops.count; id++)
        tied[id] = id < attempt->draft.nodes.count ? attempt->draft.nodes.at[id].tied : UINT16_MAX;
    TRY(mean_ties(attempt->model, tied));
    attempt->model->original = untiled->model;
    attempt->model->added_overhead = added_overhead(untiled, attempt);
    return snug_plan_model(attempt->model, options, &attempt->plan, err);
}

static snug_status list_new_types(snug_model *model, const snug_graph *old, struct tiled *tiled)
{
    struct names known = {0};
    uint32_t earlier;
    tiled->new_types = "";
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

/* Operators of other regions follow those of the draft. */
static void note_origins(const snug_graph *old, const struct draft *draft,
                         const struct tariff *tariff, struct tiled *tiled)
{
    size_t others = draft ? old->ops.count - old->regions.at[0].end_op : old->ops.count;
    for (size_t i = 1; i <= others; i++)
        tiled->why_whole[tiled->info.ops_after - i] =
            tariff->cuttings[old->ops.count - i].why_whole;
    tiled->info.tiled_ops = old->ops.count - others;
    for (size_t n = 0; draft && n < draft->nodes.count; n++) {
        if (draft->nodes.at[n].kind == NODE_WHOLE) {
            tiled->why_whole[n] = tariff->cuttings[draft->nodes.at[n].op].why_whole;
            tiled->info.tiled_ops--;
        }
    }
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

static snug_status keep_own_layout(struct pool *pool, const struct attempt *untiled,
                                   snug_model *model, struct tiled *tiled, snug_error *err)
{
    snug_plan *own;
    TRY(snug_runtime_plan(pool, untiled->model, untiled->plan, &own, err));
    snug_status status = copy_buffers(&model->pool, own, tiled);
    snug_plan_destroy(own);
    return status;
}

/* A copy, since the caller may destroy the one that it gave. */
static snug_status keep_original(struct pool *pool, const snug_model *old, snug_model *model,
                                 snug_error *err)
{
    struct bytes bytes = old->format->tiler->bytes_of(old);
    struct collector *collector;
    TRY(start_model(pool, old, &model->own_original, &collector));
    snug_put_bytes(&collector->out, bytes.at, bytes.size);
    model->original = model->own_original;
    return read_back(pool, model->own_original, collector, err);
}

snug_status snug_hand_out_tiled(struct pool *pool, const struct attempt *untiled,
                                const struct attempt *tiled, const struct tariff *tariff,
                                bool was_stopped, snug_model **model, snug_error *err)
{
    const snug_model *old = untiled->model;
    const struct attempt *last = tiled ? tiled : untiled;
    struct bytes bytes = old->format->tiler->bytes_of(old);
    struct collector *collector;
    struct tiled *account;
    TRY(start_model(pool, old, model, &collector));
    if (tiled)
        TRY(old->format->rewrite(pool, tiled->model, tiled->plan, &collector->out, err));
    else
        snug_put_bytes(&collector->out, bytes.at, bytes.size);
    TRY(read_back(pool, *model, collector, err));
    NEW(&(*model)->pool, account, 1);
    (*model)->tiled = account;
    account->info = (snug_tiling_info){.ops_before = old->graph->ops.count,
                                       .ops_after = (*model)->graph->ops.count,
                                       .needed_before = untiled->plan->info.needed,
                                       .added_overhead = added_overhead(untiled, last),
                                       .work_before = untiled->work,
                                       .work_after = last->work,
                                       .file_bytes_before = bytes.size,
                                       .file_bytes_after = collector->bytes.count};
    account->own_need = untiled->plan->account.own_need;
    if (tiled) {
        TRY(keep_own_layout(pool, untiled, *model, account, err));
        TRY(keep_original(pool, old, *model, err));
        (*model)->added_overhead = account->info.added_overhead;
    }
    account->was_stopped = was_stopped;
    account->setup = last->setup;
    account->arena = arena_of(untiled, last);
    NEW(&(*model)->pool, account->why_whole, account->info.ops_after);
    note_origins(old->graph, tiled ? &tiled->draft : NULL, tariff, account);
    if (tiled)
        TRY(mean_ties(*model, snug_copy(&(*model)->pool, tiled->model->consumer->tied,
                                        account->info.ops_after * sizeof(uint16_t))));
    return list_new_types(*model, old->graph, account);
}
