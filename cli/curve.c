/* --curve: the trade between memory and added work. */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "progress.h"

static void print_point(const snug_plan_info *info, uint64_t initial)
{
    printf("%" PRIu64 ",%.1f,%zu,%.0f,%.3f\n", info->needed,
           initial ? 100 * (double)info->needed / (double)initial : 100, info->rerun_count,
           info->added_flops, info->flops > 0 ? 100 * info->added_flops / info->flops : 0);
    fflush(stdout);
}

/* Stops on Ctrl-C, or after --time. That covers the whole curve, so a point runs by --effort. */
static bool may_continue(void *context, const snug_progress *progress)
{
    const struct request *request = context;
    double limit = request->options.seconds;
    (void)progress;
    return !is_interrupted() && (limit <= 0 || seconds_now() - request->started < limit);
}

/* Options that rule out recomputation are refused before anything is printed. */
static snug_status check_options(const snug_model *model, snug_options options, snug_error *err)
{
    snug_plan *plan;
    options.recompute = true;
    options.capacity = UINT64_C(1) << 62;
    options.effort = 0;
    snug_status status = snug_model_plan(model, &options, &plan, err);
    snug_plan_destroy(plan);
    return status;
}

/* Lowers the capacity in steps of a tenth of the first arena, but at most a quarter of what is
 * left. A capacity that is proved too small fails quickly, so the search goes on with half the
 * step. */
static snug_status descend(const struct request *request, const snug_model *model,
                           snug_options options, uint64_t lowest, const snug_plan *first,
                           snug_error *err)
{
    uint64_t initial = snug_plan_get_info(first)->needed, needed = initial;
    const snug_memory *memory = snug_plan_get_memory(first, 0);
    /* With --live-bytes nothing is packed, and the lower bound is the arena's peak. */
    uint64_t arena = options.live_bytes ? memory->lower_bound : memory->size, step = arena / 10;
    snug_status status = SNUG_OK;
    options.recompute = true;
    while (status != SNUG_OUT_OF_BUDGET && needed > lowest && step >= arena / 100 &&
           may_continue((void *)request, NULL)) {
        snug_plan *plan;
        uint64_t left = needed > initial - arena ? needed - (initial - arena) : 0;
        step = step < left / 4 ? step : left / 4;
        options.capacity = needed - step - 1 < lowest ? lowest : needed - step - 1;
        status = snug_model_plan(model, &options, &plan, err);
        if (status != SNUG_OK && status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET)
            return status;
        if (plan && snug_plan_get_info(plan)->needed < needed) {
            needed = snug_plan_get_info(plan)->needed;
            print_point(snug_plan_get_info(plan), initial);
        }
        snug_plan_destroy(plan);
        if (status == SNUG_NO_FIT && !step)
            break;
        step /= status == SNUG_NO_FIT ? 2 : 1;
    }
    return SNUG_OK;
}

static snug_status print_recompute_curve(const struct request *request, const snug_model *model,
                                         snug_options options, uint64_t lowest, snug_error *err)
{
    snug_plan *plan;
    snug_status status = check_options(model, options, err);
    if (status == SNUG_OK)
        status = snug_model_plan(model, &options, &plan, err);
    if (status != SNUG_OK)
        return status;
    puts("bytes,percent_of_bytes,reruns,added_flops,percent_of_flops");
    print_point(snug_plan_get_info(plan), snug_plan_get_info(plan)->needed);
    status = descend(request, model, options, lowest, plan, err);
    snug_plan_destroy(plan);
    return status;
}

static snug_status compile_point(const struct request *request, const snug_model *model,
                                 const snug_options *options, snug_plan_info *info, snug_error *err)
{
    snug_model *compiled;
    snug_plan *plan = NULL;
    snug_status status = snug_model_compile(model, &request->compiling, options, &compiled, err);
    if (status == SNUG_OK)
        status = snug_model_plan(compiled, options, &plan, err);
    if (plan)
        *info = *snug_plan_get_info(plan);
    snug_plan_destroy(plan);
    snug_model_destroy(compiled);
    return status;
}

/* Each point is the fastest plan that is a tenth smaller than the last, until there is none. */
static snug_status print_compiled_curve(const struct request *request, const snug_model *model,
                                        snug_options options, uint64_t lowest, snug_error *err)
{
    snug_plan_info first = {0}, info = {0};
    uint64_t latest = UINT64_MAX;
    snug_status status = SNUG_OK;
    options.capacity = UINT64_C(1) << 62;
    while (status == SNUG_OK && latest > lowest && may_continue((void *)request, NULL)) {
        status = compile_point(request, model, &options, &info, err);
        if (status != SNUG_OK && status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET)
            return status;
        if (latest == UINT64_MAX) {
            first = info;
            puts("bytes,percent_of_bytes,instructions,percent_added");
        }
        uint64_t bytes = info.needed + info.state_bytes;
        if (bytes >= latest)
            break;
        printf("%" PRIu64 ",%.1f,%.0f,%.1f\n", bytes,
               100 * (double)bytes / (double)(first.needed + first.state_bytes), info.instructions,
               first.instructions > 0 ? 100 * (info.instructions / first.instructions - 1) : 0);
        fflush(stdout);
        latest = bytes;
        options.capacity = bytes - bytes / 10 - 1 < lowest ? lowest : bytes - bytes / 10 - 1;
    }
    return SNUG_OK;
}

snug_status print_curve(const struct request *request, const snug_model *model, snug_error *err)
{
    snug_options options = request->options;
    uint64_t lowest = options.capacity == SNUG_UNSET ? 0 : usable_capacity(&options);
    options.capacity = options.reserve = SNUG_UNSET;
    options.recompute = false;
    options.seconds = 0;
    options.progress = may_continue;
    options.progress_context = (void *)request;
    catch_interrupt();
    snug_status status = request->command == COMPILE
                             ? print_compiled_curve(request, model, options, lowest, err)
                             : print_recompute_curve(request, model, options, lowest, err);
    if (status == SNUG_OK && !may_continue((void *)request, NULL) && !request->quiet)
        fputs("snugfit: the curve was stopped, and may go lower\n", stderr);
    return status;
}
