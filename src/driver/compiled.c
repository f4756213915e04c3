/* A compiled model's state lies beside its arena, and a capacity is for both. */
#include "codegen/compiled.h"
#include "base/options.h"
#include "driver/arena.h"
#include "driver/tiling/tiling.h"
#include "formats/tflite/tflite.h"

/* Leaves the cost at 0 if the runtime cannot run the model, or has an operator that is unknown. */
static snug_status cost_when_interpreted(struct pool *pool, const snug_model *source,
                                         const snug_options *options, struct running_cost *cost,
                                         snug_error *err)
{
    struct cost_model cost_model;
    struct own_data data;
    snug_plan *own, like = {.kernels = options->kernels, .account.options = *options};
    if (!source->runtime)
        return SNUG_OK;
    TRY(snug_own_data_of(source, options, &data, err));
    if (data.unknown || source->obstacle)
        return SNUG_OK;
    TRY(snug_find_cost_model(
        pool, source, &(struct tiled_for){options->cpu, options->kernels, NULL}, &cost_model, err));
    snug_status status = snug_runtime_plan(pool, source, &like, &own, err);
    if (own)
        *cost =
            (struct running_cost){.arena = whole_arena(own->info.needed, &data),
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
    TRY(snug_make_script(pool, &model->compiled->program, plan, &script, err));
    snug_dump_counts(&script, named);
    TRY(snug_check_loops(pool, &script, plan, err));
    TRY(snug_cost_of_script(pool, &script, &plan->account.compiled));
    FOR_EACH_OF (const struct lowered, lowered, script.program.ops, script.program.graph->ops.count)
        plan->account.whole_instructions += (uint64_t)lowered->whole_work;
    return cost_when_interpreted(pool, model->compiled->original, named, &plan->account.interpreted,
                                 &ignored);
}

snug_status snug_name_cpu(const snug_options *options, snug_options *named, snug_error *err)
{
    const struct processors *known = snug_tflite_format.processors;
    *named = (snug_options)SNUG_OPTIONS_INIT;
    if (options->live_bytes || options->kernels || options->max_arena)
        return BAD_INPUT(err, "a compiled model has its own kernels, and one arena in each memory");
    named->cpu = options->cpu ? options->cpu : known->common[0];
    named->allocator = options->allocator;
    return known->choose_kernels(&named->cpu, &named->kernels, err);
}

snug_status snug_plan_units(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    const struct program *program = &model->compiled->program;
    uint64_t usable = snug_usable_capacity(options);
    snug_options for_arena = *options;
    for_arena.cpu = NULL;
    for_arena.share = options->share ? options->share : SNUG_SHARE_OVERLAP;
    for_arena.recompute &= !model->compiled->has_loops;
    /* The rows come on top of the plan, so its first fit would not do. */
    for_arena.capacity = for_arena.reserve = SNUG_UNSET;
    if (usable != SNUG_UNSET && (for_arena.recompute || options->target))
        for_arena.capacity = usable - MIN(program->state_bytes, usable);
    for_arena.keep_order |= model->compiled->keeps_order;
    for_arena.keep_inputs |= program->imported->parts > 1;
    snug_status planned = snug_plan_model(model, &for_arena, plan, err);
    if (!*plan)
        return planned;
    struct pool pool = snug_pool(options->allocator);
    snug_status status = snug_place_rows(&pool, program, *plan);
    snug_pool_free(&pool);
    (*plan)->account.beside_tensors = program->state_bytes;
    return snug_hand_out(status == SNUG_OK ? planned : status, plan);
}

snug_status snug_plan_compiled(const snug_model *model, const snug_options *options,
                               snug_plan **plan, snug_error *err)
{
    snug_options named;
    *plan = NULL;
    TRY(snug_name_cpu(options, &named, err));
    if (!options->target == model->compiled->program.has_banks)
        return BAD_INPUT(err, "it was compiled %s a target", options->target ? "without" : "for");
    if (options->cpu && strcmp(named.cpu, model->compiled->program.cpu) != 0)
        return BAD_INPUT(err, "it was compiled for %s, not for %s", model->compiled->program.cpu,
                         named.cpu);
    named.cpu = model->compiled->program.cpu, named.kernels = NULL;
    TRY(snug_tflite_format.processors->choose_kernels(&named.cpu, &named.kernels, err));
    named.dump = options->dump, named.on_dump = options->on_dump,
    named.dump_context = options->dump_context;
    snug_status planned = snug_plan_units(model, options, plan, err);
    if (!*plan)
        return planned;
    struct pool pool = snug_pool(options->allocator);
    snug_status costed = find_costs(&pool, model, &named, *plan, err);
    snug_pool_free(&pool);
    TRY(snug_hand_out(costed, plan));
    struct account *account = &(*plan)->account;
    account->options.capacity = options->capacity;
    account->options.reserve = options->reserve;
    account->compared_on = named.cpu;
    (*plan)->info.state_bytes = account->compiled.state;
    (*plan)->info.instructions = (double)account->compiled.instructions;
    if (options->target)
        return planned;
    /* Other loops might need less, so only the inputs prove anything. */
    uint64_t inputs = snug_input_bytes(model->graph);
    if ((*plan)->loops.count)
        (*plan)->info.lower_bound = inputs;
    return snug_judge_fit(options, bytes_to_fit(*plan), inputs + account->beside_tensors, err);
}
