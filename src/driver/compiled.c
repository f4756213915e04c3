/* A compiled model's state lies beside its arena, and a capacity is for both. */
#include "codegen/compiled.h"
#include "base/options.h"
#include "driver/arena.h"
#include "driver/tiling/tiling.h"

/* Leaves the cost at 0 if the runtime cannot run the model, or has an operator that is unknown. */
static snug_status cost_when_interpreted(struct pool *pool, const snug_model *source,
                                         const snug_options *options, struct running_cost *cost,
                                         snug_error *err)
{
    struct cost_model cost_model;
    struct own_data data;
    snug_plan *own, like = {.kernels = options->kernels, .account.options = *options};
    TRY(snug_own_data_of(source, options, &data, err));
    if (data.unknown || source->obstacle)
        return SNUG_OK;
    TRY(snug_find_cost_model(
        pool, source, &(struct tiled_for){options->cpu, options->kernels, NULL}, &cost_model, err));
    snug_status status = snug_runtime_plan(pool, source, &like, &own, err);
    if (own)
        *cost =
            (struct running_cost){.arena = MAX(own->info.needed + data.tail, data.setup),
                                  .flash = source->format->tiler->bytes_of(source).size,
                                  .instructions = snug_work_of_graph(source->graph, &cost_model)};
    snug_plan_destroy(own);
    return status == SNUG_NO_MEMORY ? status : SNUG_OK;
}

static snug_status find_costs(struct pool *pool, const snug_model *model, const snug_options *named,
                              snug_plan *plan, snug_error *err)
{
    struct script script;
    snug_error ignored;
    TRY(snug_make_script(pool, &model->compiled->program, plan, &script));
    TRY(snug_check_loops(pool, &script, plan, err));
    TRY(snug_cost_of_script(pool, &script, &plan->account.compiled));
    return cost_when_interpreted(pool, model->compiled->source, named, &plan->account.interpreted,
                                 &ignored);
}

static bool has_loops(const snug_model *model)
{
    FOR_EACH_OF (const struct unit, unit, model->compiled->program.units, model->graph->ops.count)
        if (unit->loop)
            return true;
    return false;
}

snug_status snug_plan_compiled(const snug_model *model, const snug_options *options,
                               snug_plan **plan, snug_error *err)
{
    uint64_t state = model->compiled->program.state_bytes;
    snug_options for_arena = *options;
    snug_options named = SNUG_OPTIONS_INIT;
    *plan = NULL;
    if (options->target || options->live_bytes || options->kernels)
        return BAD_INPUT(err, "a compiled model has its own kernels, and offsets in one arena");
    named.cpu =
        options->cpu ? options->cpu : model->compiled->source->format->processors->common[0];
    TRY(snug_take_cpu(model->compiled->source, &named, err));
    for_arena.cpu = NULL;
    for_arena.share = options->share ? options->share : SNUG_SHARE_OVERLAP;
    /* The rows come on top of the plan, so its first fit would not do. */
    for_arena.capacity = for_arena.reserve = SNUG_UNSET;
    TRY(snug_plan_model(model, &for_arena, plan, err));
    struct pool pool = snug_pool(options->allocator);
    named.allocator = options->allocator;
    snug_status costed = find_costs(&pool, model, &named, *plan, err);
    snug_pool_free(&pool);
    TRY(snug_hand_out(costed, plan));
    struct account *account = &(*plan)->account;
    account->options.capacity = options->capacity;
    account->options.reserve = options->reserve;
    if (has_loops(model))
        (*plan)->info.lower_bound = snug_input_bytes(model->graph);
    (*plan)->info.needed = account->compiled.arena;
    account->beside_tensors = state;
    account->compared_on = named.cpu;
    /* Other loops might need less, so only the inputs prove anything. */
    return snug_judge_fit(options, bytes_to_fit(*plan), snug_input_bytes(model->graph) + state,
                          err);
}
