#include "driver/arena.h"

#include <string.h>

#include "base/options.h"

snug_status snug_take_cpu(const snug_model *model, snug_options *options, snug_error *err)
{
    if (!options->cpu)
        return SNUG_OK;
    if (!model->format->processors || !model->runtime)
        return BAD_INPUT(err, "%s: the whole arena on a processor is known only for a .tflite",
                         model->name);
    if (options->target || options->recompute || options->live_bytes)
        return BAD_INPUT(err, "%s follows no plan %s, so that takes no processor",
                         model->format->runtime_name,
                         options->target      ? "for a target"
                         : options->recompute ? "that recomputes"
                                              : "for live bytes");
    return model->format->processors->choose_kernels(&options->cpu, &options->kernels, err);
}

static snug_status size_arena(const snug_model *model, snug_plan *plan, snug_arena *arena,
                              snug_error *err)
{
    struct pool pool = snug_pool(&plan->pool.allocator);
    struct own_data data;
    snug_status status = model->format->processors->measure(&pool, model, arena->cpu,
                                                            arena->kernels, plan, &data, err);
    snug_pool_free(&pool);
    TRY(status);
    arena->tail = data.tail;
    arena->setup = data.setup;
    arena->total = whole_arena(arena->head, &data);
    if (data.unknown)
        NEED(arena->unknown = snug_copy_text(&plan->pool, data.unknown, strlen(data.unknown)));
    return SNUG_OK;
}

/* SNUG_UNSET if the plan was not tried on that build. */
static uint64_t head_on(const snug_plan *plan, const char *kernels)
{
    const struct trial_runs *runs = &plan->account.runs;
    for (size_t b = 0; b < MAX_BUILDS && runs->names[b]; b++)
        if (strcmp(runs->names[b], kernels) == 0)
            return runs->needs[b];
    return SNUG_UNSET;
}

snug_status snug_size_arenas(const snug_model *model, const snug_options *options, snug_plan *plan,
                             snug_error *err)
{
    const struct processors *processors = model->format->processors;
    if (options->cpu) {
        plan->account.arena =
            (snug_arena){options->cpu, options->kernels, .head = plan->info.needed};
        return size_arena(model, plan, &plan->account.arena, err);
    }
    if (!processors || model->obstacle || plan->is_timed || plan->info.rerun_count ||
        is_unpacked(plan))
        return SNUG_OK;
    for (size_t i = 0, count = 0; i < COMMON_CPUS; i++) {
        snug_arena arena = {.cpu = processors->common[i], .kernels = plan->kernels};
        snug_error ignored;
        if (processors->choose_kernels(&arena.cpu, &arena.kernels, &ignored) != SNUG_OK ||
            (arena.head = head_on(plan, arena.kernels)) == SNUG_UNSET)
            continue;
        TRY(size_arena(model, plan, &arena, err));
        plan->account.common[count++] = arena;
    }
    return SNUG_OK;
}

snug_status snug_judge_arena(const snug_plan *plan, const snug_options *options, snug_error *err)
{
    const snug_arena *arena = &plan->account.arena;
    /* Another order could change the set-up peak and the tail's padding, but only a little. */
    uint64_t bound = plan->account.frozen || arena->setup == arena->total
                         ? arena->total
                         : plan->info.lower_bound + arena->tail;
    return snug_judge_fit(options, arena->total, bound, err);
}
