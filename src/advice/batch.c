/* The largest batch at which a training step fits. */
#include "advice/advice.h"
#include "base/options.h"
#include "report/prose.h"

enum {
    MAX_OPS_WITH_RERUNS = 100,
    RERUN_EFFORT = 1
};

static bool tries_reruns(const snug_model *model, const snug_plan *plan)
{
    return plan->account.options.recompute && model->graph->ops.count <= MAX_OPS_WITH_RERUNS;
}

static snug_status try_batch(const struct adviser *adviser, uint64_t batch, bool *fits)
{
    const snug_model *model = adviser->model;
    snug_train_options training = model->training;
    snug_options options = adviser->options;
    snug_graph *step;
    snug_plan *other = NULL;
    snug_error ignored;
    training.batch = batch;
    options.recompute = tries_reruns(model, adviser->plan);
    options.effort = options.recompute ? MIN(options.effort, RERUN_EFFORT) : options.effort;
    snug_status status = snug_graph_for_training(model->forward, &training, &step, NULL);
    if (status == SNUG_OK)
        status =
            snug_run_pipeline((struct plan_request){step, NULL, &options, .err = &ignored}, &other);
    snug_plan_destroy(other);
    snug_graph_destroy(step);
    *fits = status == SNUG_OK;
    return ignore_failure(status);
}

/* Gallops from a linear estimate, then bisects. Each batch is really planned. */
static snug_status find_largest_batch(struct adviser *adviser, uint64_t *largest)
{
    const snug_model *model = adviser->model;
    const snug_plan *plan = adviser->plan;
    uint64_t usable = snug_usable_capacity(&plan->account.options), own = model->graph->batch;
    bool fits =
        plan->info.needed <= usable && (!plan->info.rerun_count || tries_reruns(model, plan));
    uint64_t low = fits ? own : 0, high = fits ? MAX_BATCH + 1 : own, stride = 1;
    double room = (double)(usable - MIN(model->graph->counted_bytes, usable)) /
                  (double)MAX(plan->memories.at[0].size, 1);
    uint64_t guess = (uint64_t)MIN((double)own * room, (double)MAX_BATCH);
    while (low + 1 < high && !snug_deadline_passed(&adviser->deadline)) {
        guess = guess > low && guess < high ? guess : low + (high - low) / 2;
        TRY(try_batch(adviser, guess, &fits));
        *(fits ? &low : &high) = guess;
        guess = fits ? guess + stride : guess - MIN(stride, guess);
        stride = MIN(4 * stride, MAX_BATCH);
    }
    *largest = low;
    return SNUG_OK;
}

snug_status snug_advise_on_batch(struct adviser *adviser)
{
    const snug_model *model = adviser->model;
    uint64_t largest;
    if (adviser->options.capacity == SNUG_UNSET || !model->graph->batch)
        return SNUG_OK;
    TRY(find_largest_batch(adviser, &largest));
    const char *how = adviser->options.recompute && !tries_reruns(model, adviser->plan)
                          ? " without --recompute"
                          : "";
    if (snug_deadline_passed(&adviser->deadline))
        return SNUG_OK;
    if (largest)
        ADVISE(adviser, "The largest batch found to fit%s is %s.", how, snug_grouped(largest).text);
    else
        ADVISE(adviser, "Not even a batch of 1 was found to fit%s.", how);
    return SNUG_OK;
}
