/* Turns a scheme into a model that can be planned, and measures its costs. That model is a graph.
 * If a runtime adds scratch it is a file instead, since the kernels' needs are read from one. */
#include "driver/tiling/tiling.h"

snug_status snug_find_cost_model(struct pool *pool, const snug_model *model,
                                 const struct tiled_for *firmware, struct cost_model *cost_model,
                                 snug_error *err)
{
    const struct tiler *tiler = model->format->tiler;
    TRY(snug_default_cost_model(pool, model->graph, cost_model));
    return tiler && tiler->add_cost_model ? tiler->add_cost_model(model, firmware, cost_model, err)
                                          : SNUG_OK;
}

enum {
    COUNTED_CPUS = COMMON_CPUS + 1,
    PADDING_SLACK = 64 /* Slack: another order or build may pad the runtime's data differently. */
};

/* Measures the runtime's own data on the named processor, or else on the widest and on each common
 * one that runs the kernels. The other entries of `tails` are SNUG_UNSET. */
static snug_status measure_tails(struct pool *pool, const snug_options *options,
                                 struct candidate *candidate, uint64_t *tails, snug_error *err)
{
    const struct processors *processors = candidate->model->format->processors;
    for (size_t i = 0; i < COUNTED_CPUS; i++) {
        const char *cpu = i              ? processors->common[i - 1]
                          : options->cpu ? options->cpu
                                         : processors->widest,
                   *kernels = i || options->cpu ? options->kernels : NULL;
        struct own_data data;
        snug_error ignored;
        tails[i] = SNUG_UNSET;
        if ((i && options->cpu) || processors->choose_kernels(&cpu, &kernels, &ignored) != SNUG_OK)
            continue;
        TRY(processors->measure(pool, candidate->model, cpu, kernels,
                                options->cpu ? candidate->plan : NULL, &data, err));
        tails[i] = data.tail;
        candidate->setup = MAX(candidate->setup, data.setup - MIN(data.tail, data.setup));
    }
    return SNUG_OK;
}

snug_status snug_measure_untiled(struct pool *pool, const struct cost_model *cost_model,
                                 const snug_options *options, struct candidate *untiled,
                                 snug_error *err)
{
    untiled->work = snug_work_of_graph(untiled->model->graph, cost_model);
    if (cost_model->is_default)
        return SNUG_OK;
    NEW(pool, untiled->tails, COUNTED_CPUS);
    return measure_tails(pool, options, untiled, untiled->tails, err);
}

static snug_status measure_costs(struct pool *scratch, const struct candidate *untiled,
                                 const struct op_chain *chain, const snug_options *options,
                                 struct candidate *candidate, snug_error *err)
{
    const struct cost_model *cost_model = chain->cost_model;
    int64_t added_nodes = (int64_t)candidate->program.nodes.count - (int64_t)chain->ops.count;
    uint64_t tails[COUNTED_CPUS];
    candidate->work =
        (uint64_t)MAX((int64_t)untiled->work + snug_added_work(chain, &candidate->program), 0);
    candidate->overhead = added_nodes * cost_model->copies[NODE_SLICE].overhead.fixed;
    if (cost_model->is_default)
        return SNUG_OK;
    TRY(measure_tails(scratch, options, candidate, tails, err));
    candidate->overhead = INT64_MIN;
    for (size_t i = 0; i < COUNTED_CPUS; i++)
        if (tails[i] != SNUG_UNSET)
            candidate->overhead =
                MAX(candidate->overhead, (int64_t)tails[i] - (int64_t)untiled->tails[i]);
    if (!options->cpu)
        candidate->overhead = MAX(candidate->overhead, 0) + PADDING_SLACK;
    return SNUG_OK;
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
    if (model->runtime) {
        TRY(snug_reread_program(scratch, model, cost_model, &candidate->program, &candidate->model,
                                err));
        candidate->file_bytes = model->format->tiler->bytes_of(candidate->model).size;
    } else {
        TRY(snug_wrap_program(scratch, model, &candidate->program, &candidate->model, err));
        if (model->format->tiler)
            TRY(measure_file(scratch, model, cost_model, candidate, err));
    }
    return SNUG_OK;
}

snug_status snug_make_candidate(struct pool *pool, const struct candidate *untiled,
                                const struct op_chain *chain, const struct scheme *scheme,
                                uint64_t flips, const snug_options *options,
                                struct candidate *candidate, snug_error *err)
{
    struct pool scratch = snug_pool(&pool->allocator);
    TRY(snug_make_program(pool, chain, scheme, flips, &candidate->program));
    snug_status status = make_model(&scratch, untiled->model, chain->cost_model, candidate, err);
    if (status == SNUG_OK)
        status = measure_costs(&scratch, untiled, chain, options, candidate, err);
    snug_pool_free(&scratch);
    TRY(status);
    candidate->model->added_overhead = (uint64_t)MAX(candidate->overhead, 0);
    return SNUG_OK;
}

snug_status snug_plan_candidate(const struct candidate *untiled, const snug_options *options,
                                struct candidate *candidate, snug_error *err)
{
    snug_plan_destroy(candidate->plan);
    TRY(snug_plan_model(candidate->model, options, &candidate->plan, err));
    const snug_arena *arena = &candidate->plan->account.arena;
    if (options->cpu) { /* The plan's order may change the tail's padding. */
        candidate->overhead = (int64_t)arena->tail - (int64_t)untiled->tails[0];
        candidate->setup = arena->setup - MIN(arena->tail, arena->setup);
    }
    return SNUG_OK;
}
