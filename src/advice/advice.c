#include "advice/advice.h"

#include "base/options.h"
#include "driver/tiling/tiling.h"
#include "report/prose.h"

enum {
    MAX_OPS = 20000,      /* Larger graphs take too long to plan again. */
    MIN_GAIN_DIVISOR = 50 /* Naming the kernels is advised only if it saves over 1/50. */
};

static bool exceeds_capacity(const snug_plan *plan)
{
    return bytes_to_fit(plan) > snug_usable_capacity(&plan->account.options);
}

/* SNUG_UNSET if the options give no plan that can be used, or time ran out. */
static snug_status need_with(struct adviser *adviser, snug_options options, uint64_t *needed)
{
    snug_plan *other;
    snug_error ignored;
    *needed = SNUG_UNSET;
    if (snug_deadline_passed(&adviser->deadline))
        return SNUG_OK;
    options.threads = 1;
    snug_status status = snug_plan_model(adviser->model, &options, &other, &ignored);
    if (status == SNUG_OK && !other->account.runs.breaks_on)
        *needed = objective_of(other);
    snug_plan_destroy(other);
    return ignore_failure(status);
}

static snug_status suggest(struct adviser *adviser, snug_options options, const char *change)
{
    const snug_plan *plan = adviser->plan;
    uint64_t usable = snug_usable_capacity(&plan->account.options), now = objective_of(plan), other;
    TRY(need_with(adviser, options, &other));
    if (other < now)
        ADVISE(adviser, "%s: %s bytes, %s less%s.", change, snug_grouped(other).text,
               snug_percent(now - other, now, false).text,
               exceeds_capacity(plan) && other + plan->account.beside_tensors <= usable
                   ? "; that fits"
                   : "");
    return SNUG_OK;
}

static snug_status suggest_relaxed_options(struct adviser *adviser)
{
    const snug_options *given = &adviser->options;
    snug_options any_order = quick_options(adviser), any_inputs = any_order, sharing = any_order;
    any_order.keep_order = any_inputs.keep_inputs = false;
    sharing.share = SNUG_SHARE_INPLACE;
    if (given->keep_order)
        TRY(suggest(adviser, any_order, "Without --keep-order"));
    if (given->keep_inputs && !adviser->model->records_keep_inputs)
        TRY(suggest(adviser, any_inputs, "Without --keep-inputs"));
    if (given->share == SNUG_SHARE_NONE)
        TRY(suggest(adviser, sharing, "With --share inplace"));
    any_inputs.overwrite_inputs = true;
    if (adviser->model->runtime && !given->overwrite_inputs && !given->keep_inputs)
        TRY(suggest(adviser, any_inputs,
                    "If the application sets every input afresh, after it has read every output, "
                    "--overwrite-inputs"));
    return SNUG_OK;
}

static bool allows_partial_overlap(const snug_graph *graph)
{
    FOR_EACH (const struct op, op, graph->ops)
        FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
            if (sharing->kind == SNUG_SHARING_TRAIL)
                return true;
    return false;
}

/* A plan for the wrong kernels gives wrong results, so the user must name them. */
static snug_status suggest_naming_kernels(struct adviser *adviser)
{
    snug_options options = quick_options(adviser);
    uint64_t now = objective_of(adviser->plan), other;
    options.kernels = "reference";
    options.share = SNUG_SHARE_OVERLAP;
    TRY(need_with(adviser, options, &other));
    if (other < now - now / MIN_GAIN_DIVISOR)
        ADVISE(adviser, "Name your firmware's --kernels, and overlap can save up to %s.",
               snug_percent(now - other, now, false).text);
    return SNUG_OK;
}

static snug_status suggest_overlap(struct adviser *adviser)
{
    const snug_model *model = adviser->model;
    snug_options options = quick_options(adviser);
    bool may_name = model->format->specialise && !options.kernels;
    if (options.share == SNUG_SHARE_NONE && !exceeds_capacity(adviser->plan))
        return SNUG_OK;
    options.share = SNUG_SHARE_OVERLAP;
    if (adviser->options.share != SNUG_SHARE_OVERLAP &&
        (!may_name || exceeds_capacity(adviser->plan)) &&
        (options.kernels || allows_partial_overlap(model->graph)))
        TRY(suggest(adviser, options, "With --share overlap"));
    return may_name ? suggest_naming_kernels(adviser) : SNUG_OK;
}

static snug_status suggest_tiling(struct adviser *adviser)
{
    snug_options options = quick_options(adviser);
    uint64_t usable = snug_usable_capacity(&adviser->options), now = objective_of(adviser->plan);
    snug_model *tiled;
    snug_error ignored;
    snug_status status = snug_tile_model(adviser->model, &(snug_tiling)SNUG_TILING_INIT, &options,
                                         SNUG_UNSET, &tiled, &ignored);
    if (status != SNUG_OK)
        return ignore_failure(status);
    uint64_t reached = is_tiled(tiled) ? tiled->tiled->arena : now;
    snug_destroy_model(tiled);
    if (reached < now)
        ADVISE(adviser, "With --tile: %s bytes%s, %s less%s.", snug_grouped(reached).text,
               options.cpu ? "" : " with the added operators' data",
               snug_percent(now - reached, now, false).text,
               reached <= usable ? "; that fits" : "");
    return SNUG_OK;
}

/* The table lists whole arenas. Without --cpu a capacity or a reserve applies to the tensors alone,
 * so the two could not be compared. */
static bool shows_ways(const struct adviser *adviser)
{
    const snug_options *options = &adviser->options;
    if (adviser->model->tiled || (adviser->is_brief && !exceeds_capacity(adviser->plan)))
        return false;
    return options->cpu || (adviser->plan->account.common->total &&
                            options->capacity == SNUG_UNSET && options->reserve == SNUG_UNSET);
}

static snug_status estimate_own_need(struct adviser *adviser)
{
    snug_options options = quick_options(adviser);
    uint64_t needed;
    options.algorithm = adviser->model->format->own_algorithm;
    options.keep_order = true;
    options.recompute = false;
    options.live_bytes = false;
    options.share = SNUG_SHARE_DEFAULT;
    TRY(need_with(adviser, options, &needed));
    adviser->plan->account.own_estimate = needed == SNUG_UNSET ? 0 : needed;
    return SNUG_OK;
}

static snug_status advise(struct adviser *adviser)
{
    const snug_model *model = adviser->model;
    const snug_plan *plan = adviser->plan;
    if (model->format->own_algorithm && !model->observed->bytes)
        TRY(estimate_own_need(adviser));
    if (model->forward)
        TRY(snug_advise_on_batch(adviser));
    if (adviser->options.algorithm != SNUG_ALGORITHM_AUTO || adviser->options.recompute)
        return SNUG_OK;
    if (exceeds_capacity(plan) && model->forward)
        ADVISE(adviser, "With --recompute, operators may run again to make it fit.");
    if (exceeds_capacity(plan))
        TRY(suggest_relaxed_options(adviser));
    if (shows_ways(adviser)) {
        TRY(snug_find_ways_to_shrink(adviser));
        return snug_advise_on_inputs(adviser);
    }
    TRY(suggest_overlap(adviser));
    if (!model->runtime || adviser->options.live_bytes)
        return SNUG_OK;
    if (exceeds_capacity(plan) && !model->tiled && !snug_deadline_passed(&adviser->deadline))
        TRY(suggest_tiling(adviser));
    return snug_advise_on_inputs(adviser);
}

snug_status snug_advise(const snug_model *model, snug_plan *plan, const snug_options *options)
{
    const struct account *account = &plan->account;
    struct adviser adviser = {.model = model, .plan = plan, .options = account->options};
    if (plan->is_advised || model->compiled || !model->graph || model->graph->ops.count > MAX_OPS ||
        plan->is_timed || account->only_checked || account->frozen || account->interrupted)
        return SNUG_OK;
    adviser.options.allocator = &model->pool.allocator;
    adviser.options.kernels = plan->kernels;
    adviser.options.cpu = account->arena.cpu;
    adviser.is_brief = options->effort == 0;
    adviser.options.threads = options->threads;
    snug_deadline_start(&adviser.deadline, options);
    snug_deadline_nest(&adviser.deadline, &adviser.options);
    snug_status status = advise(&adviser);
    plan->is_advised = status == SNUG_OK;
    if (!plan->is_advised)
        plan->advice.count = plan->ways.count = 0;
    return status;
}
