/* A program counts only once it has been planned and checked. It becomes a graph for that. If a
 * runtime adds to the plan it becomes a file instead, since the kernels' facts are read from one.
 */
#include "driver/tiling/tiling.h"

snug_status snug_find_cost_model(struct pool *pool, const snug_model *model, const char *kernels,
                                 struct cost_model *cost_model, snug_error *err)
{
    const struct tiler *tiler = model->format->tiler;
    TRY(snug_plain_cost_model(pool, model->graph, cost_model));
    return tiler && tiler->add_cost_model ? tiler->add_cost_model(model, kernels, cost_model, err)
                                          : SNUG_OK;
}

void snug_weigh_candidate(const struct cost_model *cost_model, struct candidate *candidate)
{
    const snug_graph *graph = candidate->model->graph;
    const struct tensor_overhead *price = &cost_model->tensors;
    candidate->overhead = graph->tensors.count * price->kept;
    candidate->setup = price->setup + graph->tensors.count * price->setup_per_tensor;
    candidate->work = 0;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        candidate->setup += in_arena(graph, t) ? price->setup_per_buffer : 0;
    for (size_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        if (op->folded || !op->outputs.count || op->outputs.at[0] == SNUG_NONE)
            continue;
        const struct tensor *output = &graph->tensors.at[op->outputs.at[0]];
        struct box box = output->shape ? snug_whole_box(output) : NO_BOX;
        int64_t channels = output->shape && output->rank ? output->shape[output->rank - 1] : 1;
        candidate->overhead +=
            (uint64_t)overhead_of(&cost_model->overheads[id], MIN(MAX(channels, 0), INT32_MAX));
        candidate->work += cost_model->access_maps[id].work * box_elements(&box);
    }
}

static bool count(void *total, const void *data, size_t size)
{
    (void)data;
    *(uint64_t *)total += size;
    return true;
}

static snug_status measure_file(struct pool *scratch, const snug_model *model,
                                const struct cost_model *cost_model, struct candidate *candidate,
                                snug_error *err)
{
    struct out *out;
    NEW(scratch, out, 1);
    out->sink = count;
    out->context = &candidate->file_bytes;
    TRY(model->format->tiler->write(scratch, model, cost_model, &candidate->program, out, err));
    snug_flush(out);
    return SNUG_OK;
}

static snug_status make_model(struct pool *scratch, const snug_model *model,
                              const struct cost_model *cost_model, struct candidate *candidate,
                              snug_error *err)
{
    struct cost_model own;
    if (model->runtime) {
        TRY(snug_reread_program(scratch, model, cost_model, &candidate->program, &candidate->model,
                                err));
        candidate->file_bytes = model->format->tiler->bytes_of(candidate->model).size;
    } else {
        TRY(snug_wrap_program(scratch, model, &candidate->program, &candidate->model, err));
        if (model->format->tiler)
            TRY(measure_file(scratch, model, cost_model, candidate, err));
    }
    TRY(snug_find_cost_model(scratch, candidate->model, NULL, &own, err));
    /* A notional price follows the largest tensor, which is now smaller. */
    for (size_t id = 0; cost_model->is_notional && id < candidate->model->graph->ops.count; id++)
        own.overheads[id] = cost_model->added[NODE_PART];
    snug_weigh_candidate(&own, candidate);
    return SNUG_OK;
}

snug_status snug_plan_scheme(struct pool *pool, const struct candidate *untiled,
                             const struct op_chain *chain, const struct scheme *scheme,
                             uint64_t flips, const snug_options *options,
                             struct candidate *candidate, snug_error *err)
{
    struct pool scratch = snug_pool(&pool->allocator);
    TRY(snug_make_program(pool, chain, scheme, flips, &candidate->program));
    snug_status status = make_model(&scratch, untiled->model, chain->cost_model, candidate, err);
    snug_pool_free(&scratch);
    TRY(status);
    candidate->model->added_overhead = added_overhead(untiled, candidate);
    return snug_plan_model(candidate->model, options, &candidate->plan, err);
}
