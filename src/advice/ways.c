/* The summary's table of ways to shrink a .tflite's arena. Each row is planned with the options
 * that it shows. */
#include <string.h>

#include "advice/advice.h"
#include "base/options.h"
#include "codegen/compiled.h"
#include "driver/arena.h"
#include "driver/tiling/tiling.h"
#include "report/prose.h"

enum {
    MOST_TILED_OPS = 1500 /* A large model's whole search would keep the summary waiting. */
};

struct ways {
    struct adviser *adviser;
    snug_options options;
    uint64_t least; /* Of the ways so far. */
};

static snug_status add_way(struct ways *ways, struct model_form way)
{
    snug_plan *plan = ways->adviser->plan;
    NEED(way.cost);
    if (way.arena >= ways->least)
        way.cost = "gains nothing";
    ways->least = MIN(ways->least, way.arena);
    PUSH(&plan->pool, plan->ways, way);
    return SNUG_OK;
}

/* `*plan` is NULL if these options give none, or time ran out. */
static snug_status plan_way(struct ways *ways, const snug_model *model, snug_plan **plan)
{
    snug_error ignored;
    snug_status status = snug_plan_model(model, &ways->options, plan, &ignored);
    if (status != SNUG_OK || (*plan)->account.runs.breaks_on || (*plan)->account.interrupted) {
        snug_plan_destroy(*plan);
        *plan = NULL;
    }
    return ignore_failure(status);
}

static snug_status add_untiled(struct ways *ways)
{
    const snug_model *model = ways->adviser->model;
    struct own_data given;
    snug_error ignored;
    snug_plan *plan;
    TRY(snug_own_data_of(model, &ways->options, &given, &ignored));
    ways->options.share = SNUG_SHARE_INPLACE;
    TRY(plan_way(ways, model, &plan));
    if (!plan)
        return SNUG_OK;
    uint64_t own = plan->account.own_need, planned = plan->account.arena.total;
    bool is_sound = own != SNUG_UNSET && !plan->account.own_is_unsound;
    snug_plan_destroy(plan);
    if (is_sound)
        TRY(add_way(ways, (struct model_form){"as it is", "", "without Snugfit",
                                              whole_arena(own, &given)}));
    TRY(add_way(ways, (struct model_form){"planned", "", "costs no time", planned}));
    ways->options.share = SNUG_SHARE_OVERLAP;
    TRY(plan_way(ways, model, &plan));
    if (!plan)
        return SNUG_OK;
    planned = plan->account.arena.total;
    snug_plan_destroy(plan);
    const char *cost =
        snug_format(&ways->adviser->plan->pool, "assumes %s kernels", ways->options.kernels);
    return add_way(ways, (struct model_form){"overlapped", "--share overlap", cost, planned});
}

static snug_status add_tiled_model(struct ways *ways, const snug_model *tiled)
{
    const snug_tiling_info *info = &tiled->tiled->info;
    snug_plan *plan;
    TRY(plan_way(ways, tiled, &plan));
    if (!plan)
        return SNUG_OK;
    uint64_t arena = plan->account.arena.total;
    snug_plan_destroy(plan);
    struct pool *pool = &ways->adviser->plan->pool;
    struct phrase work = snug_growth(info->work_before, info->work_after),
                  file = snug_growth(info->file_bytes_before, info->file_bytes_after);
    const char *cost = tiled->tiled->end == TILING_CUT_SHORT
                           ? snug_format(pool, "or less; this for +%s work", work.text)
                           : snug_format(pool, "and +%s work, +%s file", work.text, file.text);
    return add_way(ways, (struct model_form){"tiled", "--share overlap --tile", cost, arena});
}

static snug_status add_tiled(struct ways *ways)
{
    snug_model *tiled;
    snug_error ignored;
    snug_status status = snug_tile_model(ways->adviser->model, &(snug_tiling)SNUG_TILING_INIT,
                                         &ways->options, MOST_TILED_OPS, &tiled, &ignored);
    if (status != SNUG_OK)
        return ignore_failure(status);
    status = tiled->tiled->end == TILING_STOPPED ? SNUG_OK : add_tiled_model(ways, tiled);
    snug_destroy_model(tiled);
    return status;
}

static snug_status add_compiled(struct ways *ways)
{
    snug_options options = ways->options;
    snug_model *compiled = NULL;
    snug_plan *plan = NULL;
    snug_error ignored;
    options.kernels = NULL;
    snug_status status = snug_compile_model(
        ways->adviser->model, &(snug_compiling)SNUG_COMPILING_INIT, &options, &compiled, &ignored);
    if (status == SNUG_OK)
        status = snug_plan_compiled(compiled, &options, &plan, &ignored);
    bool is_usable = status == SNUG_OK && !plan->account.interrupted;
    uint64_t bytes = is_usable ? bytes_to_fit(plan) : 0;
    snug_plan_destroy(plan);
    snug_destroy_model(compiled);
    if (!is_usable)
        return ignore_failure(status);
    return add_way(ways, (struct model_form){"compiled", "snugfit compile MODEL",
                                             "our kernels, no interpreter", bytes});
}

/* Whether --cpu alone would give these options. */
static bool are_defaults_of_cpu(const snug_model *model, const snug_options *options)
{
    snug_options usual = SNUG_OPTIONS_INIT;
    snug_error ignored;
    usual.cpu = options->cpu;
    add_recorded_options(model, &usual);
    return snug_take_cpu(model, &usual, &ignored) == SNUG_OK &&
           strcmp(usual.kernels, options->kernels) == 0 && usual.effort == options->effort &&
           usual.keep_inputs == options->keep_inputs && !options->overwrite_inputs &&
           !options->keep_order && options->alignment <= usual.alignment;
}

snug_status snug_find_ways_to_shrink(struct adviser *adviser)
{
    snug_plan *plan = adviser->plan;
    const snug_arena *arena =
        plan->account.arena.total ? &plan->account.arena : plan->account.common;
    struct ways ways = {adviser, adviser->options, SNUG_UNSET};
    ways.options.capacity = ways.options.reserve = SNUG_UNSET;
    ways.options.cpu = arena->cpu;
    ways.options.kernels = arena->kernels;
    NEED(
        plan->command_for_ways = snug_format(
            &plan->pool, "snugfit plan MODEL --cpu %s -o planned.tflite%s", arena->cpu,
            are_defaults_of_cpu(adviser->model, &ways.options) ? "" : ", with your other options"));
    TRY(add_untiled(&ways));
    if (!plan->ways.count)
        return SNUG_OK;
    TRY(add_tiled(&ways));
    return add_compiled(&ways);
}
