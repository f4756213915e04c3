/* Chooses a compiled model's loops. Estimates do not tell what packs, so the covers at a few
 * ceilings are planned, from the highest down. The higher the ceiling, the fewer rows take a call
 * each. */
#include "base/dump.h"
#include "base/options.h"
#include "codegen/compiled.h"
#include "driver/driver.h"

enum {
    MOST_STREAMED_OPS = 2000
};

/* The first stay under a share of the least estimate, with as few loops as they can. The others
 * lower every stretch, which leaves the packer room where outputs trail their inputs. */
static const struct row_aim AIMS[] = {
    {4, false, 0},    {2.8, false, 0},  {2, false, 0}, {1.6, false, 0}, {1.3, false, 0},
    {1.15, false, 0}, {1.07, false, 0}, {1, false, 0}, {1, false, 16},  {1, false, 8},
    {1, false, 4},    {1, false, 2},    {1, true, 0},  {1, true, 8},    {1, true, 2}};

struct streaming {
    struct pool pool;
    snug_model *model;
    snug_options options;
    struct deadline deadline;
    uint64_t usable, least;
    struct row_chain chain;
    unit_vec latest;
    snug_error *err;
};

/* Such as a pad that was folded. It must not cut a loop short. */
static bool is_idle(const struct program *program, uint32_t id)
{
    const struct op *op = &program->source->ops.at[id];
    return !op->inputs.count && !op->outputs.count && !op->control && !op->has_effects;
}

static snug_status list_order(struct streaming *it, const snug_plan *plan)
{
    id_vec steps = {0};
    for (uint32_t step = 0; step < plan->steps.count; step = plan->steps.at[step].end)
        if (!is_idle(it->chain.program, plan->steps.at[step].op))
            PUSH(&it->pool, steps, step);
    return snug_survey_rows(&it->pool, &it->chain, plan, (struct ids){steps.at, steps.count});
}

static snug_status plan_whole(struct streaming *it)
{
    snug_plan *plan;
    snug_status status = snug_plan_compiled(it->model, &it->options, &plan, it->err);
    if (status == SNUG_OK) {
        it->least = bytes_to_fit(plan);
        status = list_order(it, plan);
    }
    snug_plan_destroy(plan);
    return status;
}

static bool is_repeat(unit_vec units, unit_vec latest)
{
    for (size_t i = 0; i < units.count && units.count == latest.count; i++)
        if (units.at[i].op != latest.at[i].op ||
            (units.at[i].loop && latest.at[i].loop &&
             units.at[i].loop->room != latest.at[i].loop->room))
            return false;
    return units.count == latest.count;
}

/* The model keeps the cover if it needs less than the one that it has. */
static snug_status try_cover(struct streaming *it, unit_vec units)
{
    snug_model *model = it->model;
    struct program *program = &model->compiled->program;
    const struct unit *kept = program->units;
    snug_graph *graph = NULL;
    snug_plan *plan = NULL;
    snug_status status = snug_graph_of_units(program, units, &graph, it->err);
    model->graph = graph;
    if (status == SNUG_OK)
        status = snug_plan_compiled(model, &it->options, &plan, it->err);
    bool is_better = status == SNUG_OK && bytes_to_fit(plan) < it->least;
    if (status == SNUG_OK)
        snug_dump(&it->options, PASS_TILE,
                  "planned a cover by loops: units=%zu whole=%" PRIu64 " bytes=%" PRIu64,
                  units.count, plan->memories.at->size, bytes_to_fit(plan));
    it->least = is_better ? bytes_to_fit(plan) : it->least;
    snug_plan_destroy(plan);
    snug_graph_destroy(is_better ? model->own_graph : graph);
    model->graph = model->own_graph = is_better ? graph : model->own_graph;
    program->units = is_better ? program->units : kept;
    return status;
}

static bool is_over(struct streaming *it)
{
    return (it->usable != SNUG_UNSET && it->least <= it->usable) ||
           snug_deadline_passed(&it->deadline);
}

static snug_status stream(struct streaming *it)
{
    struct row_search *search;
    TRY(plan_whole(it));
    if (is_over(it) || it->chain.ops.count > MOST_STREAMED_OPS)
        return SNUG_OK;
    TRY(snug_start_row_search(&it->pool, &it->chain, &search));
    FOR_EACH_OF (const struct row_aim, aim, AIMS, COUNT_OF(AIMS)) {
        unit_vec units = {0};
        if (is_over(it) || (it->usable == SNUG_UNSET && aim->ceiling > 1.2))
            continue;
        TRY(snug_cover_with_loops(&it->model->pool, search, *aim, &units));
        if (units.count < it->chain.ops.count && !is_repeat(units, it->latest))
            TRY(try_cover(it, it->latest = units));
    }
    return SNUG_OK;
}

snug_status snug_compile_model(const snug_model *model, const snug_compiling *how,
                               const snug_options *options, snug_model **compiled, snug_error *err)
{
    TRY(snug_lower_model(model, how, compiled, err));
    if (how->keeps_tensors_whole)
        return SNUG_OK;
    struct streaming it = {.pool = snug_pool(options->allocator),
                           .model = *compiled,
                           .options = *options,
                           .usable = snug_usable_capacity(options),
                           .chain.program = &(*compiled)->compiled->program,
                           .err = err};
    it.options.capacity = it.options.reserve = SNUG_UNSET;
    it.options.recompute = false;
    snug_deadline_start(&it.deadline, options);
    snug_deadline_nest(&it.deadline, &it.options);
    snug_status status = stream(&it);
    snug_pool_free(&it.pool);
    return status;
}
