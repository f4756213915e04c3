/* A draft counts only once it has been planned and checked. It becomes a graph for that. If a
 * runtime adds to the plan it becomes a file instead, since the kernels' facts are read from one.
 */
#include "driver/tiling/tiling.h"

snug_status snug_find_tariff(struct pool *pool, const snug_model *model, const char *kernels,
                             struct tariff *tariff, snug_error *err)
{
    const struct tiler *tiler = model->format->tiler;
    TRY(snug_plain_tariff(pool, model->graph, tariff));
    return tiler && tiler->add_tariff ? tiler->add_tariff(model, kernels, tariff, err) : SNUG_OK;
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
        if (op->folded || !op->outputs.count || op->outputs.at[0] == SNUG_NONE)
            continue;
        const struct tensor *output = &graph->tensors.at[op->outputs.at[0]];
        struct box box = output->shape ? snug_whole_box(output) : NO_BOX;
        int64_t channels = output->shape && output->rank ? output->shape[output->rank - 1] : 1;
        attempt->overhead +=
            (uint64_t)overhead_of(&tariff->overheads[id], MIN(MAX(channels, 0), INT32_MAX));
        attempt->work += tariff->cuttings[id].work * box_elements(&box);
    }
}

static bool count(void *total, const void *data, size_t size)
{
    (void)data;
    *(uint64_t *)total += size;
    return true;
}

static snug_status measure_file(struct pool *scratch, const snug_model *model,
                                const struct tariff *tariff, struct attempt *attempt,
                                snug_error *err)
{
    struct out *out;
    NEW(scratch, out, 1);
    out->sink = count;
    out->context = &attempt->file_bytes;
    TRY(model->format->tiler->write(scratch, model, tariff, &attempt->draft, out, err));
    snug_flush(out);
    return SNUG_OK;
}

static snug_status make_model(struct pool *scratch, const snug_model *model,
                              const struct tariff *tariff, struct attempt *attempt, snug_error *err)
{
    struct tariff own;
    if (model->consumer) {
        TRY(snug_reread_draft(scratch, model, tariff, &attempt->draft, &attempt->model, err));
        attempt->file_bytes = model->format->tiler->bytes_of(attempt->model).size;
    } else {
        TRY(snug_wrap_draft(scratch, model, &attempt->draft, &attempt->model, err));
        if (model->format->tiler)
            TRY(measure_file(scratch, model, tariff, attempt, err));
    }
    TRY(snug_find_tariff(scratch, attempt->model, NULL, &own, err));
    /* A notional price follows the largest tensor, which is now smaller. */
    for (size_t id = 0; tariff->is_notional && id < attempt->model->graph->ops.count; id++)
        own.overheads[id] = tariff->added[NODE_PART];
    snug_weigh_attempt(&own, attempt);
    return SNUG_OK;
}

snug_status snug_attempt_recipe(struct pool *pool, const struct attempt *untiled,
                                const struct line *line, const struct recipe *recipe,
                                uint64_t flips, const snug_options *options,
                                struct attempt *attempt, snug_error *err)
{
    struct pool scratch = snug_pool(&pool->allocator);
    TRY(snug_make_draft(pool, line, recipe, flips, &attempt->draft));
    snug_status status = make_model(&scratch, untiled->model, line->tariff, attempt, err);
    snug_pool_free(&scratch);
    TRY(status);
    attempt->model->added_overhead = added_overhead(untiled, attempt);
    return snug_plan_model(attempt->model, options, &attempt->plan, err);
}
