/* Simulates how the runtime places tensors and scratch, on each build of its kernels. */
#include "pipeline/runtime/runtime.h"

#include <string.h>

#include "analysis/liveness.h"
#include "pipeline/pipeline.h"
#include "schedule/expand/expand.h"

static bool have_same_scratch(const struct kernel_build *a, const struct kernel_build *b)
{
    if (a->decodes_elsewhere != b->decodes_elsewhere || a->scratch_count != b->scratch_count)
        return false;
    for (size_t i = 0; i < a->scratch_count; i++)
        if (a->scratch[i].op != b->scratch[i].op || a->scratch[i].bytes != b->scratch[i].bytes ||
            a->scratch[i].written != b->scratch[i].written)
            return false;
    return true;
}

snug_status snug_set_builds(struct pool *pool, struct kernel_build *builds, size_t count,
                            struct runtime_model *runtime)
{
    request_vec counted = {0};
    for (size_t b = 0; b < count; b++)
        for (builds[b].same_as = 0; !have_same_scratch(&builds[builds[b].same_as], &builds[b]);)
            builds[b].same_as++;
    runtime->builds = builds;
    runtime->build_count = count;
    TRY(snug_largest_scratch(pool, runtime, NULL, &counted));
    runtime->scratch = counted.at;
    runtime->scratch_count = counted.count;
    return SNUG_OK;
}

snug_status snug_largest_scratch(struct pool *pool, const struct runtime_model *runtime,
                                 const bool *among, request_vec *largest)
{
    const struct kernel_build *builds = runtime->builds;
    size_t *next; /* For each build, its first request that is still to come. */
    NEW(pool, next, runtime->build_count);
    for (;;) {
        uint32_t op = SNUG_NONE;
        uint64_t most = 0;
        size_t first = largest->count;
        for (size_t b = 0; b < runtime->build_count; b++)
            if (next[b] < builds[b].scratch_count)
                op = MIN(op, builds[b].scratch[next[b]].op);
        if (op == SNUG_NONE)
            return SNUG_OK;
        for (size_t b = 0; b < runtime->build_count; b++) {
            size_t start = next[b];
            uint64_t sum = 0;
            while (next[b] < builds[b].scratch_count && builds[b].scratch[next[b]].op == op)
                sum += builds[b].scratch[next[b]++].bytes;
            if (sum <= most || !(among ? among[b] : builds[b].is_counted))
                continue;
            most = sum;
            largest->count = first;
            for (size_t i = start; i < next[b]; i++)
                PUSH(pool, *largest, builds[b].scratch[i]);
        }
    }
}

bool snug_counts_one_layout(const struct runtime_model *runtime)
{
    FOR_EACH_OF (const struct kernel_build, build, runtime->builds, runtime->build_count)
        if (build->is_counted && build->same_as)
            return false;
    return true;
}

uint64_t snug_most_scratch(const struct runtime_model *runtime)
{
    uint64_t most = 0, sum = 0;
    for (size_t i = 0; runtime && i < runtime->scratch_count; i++) {
        sum = runtime->scratch[i].bytes +
              (i && runtime->scratch[i].op == runtime->scratch[i - 1].op ? sum : 0);
        most = MAX(most, sum);
    }
    return most;
}

void snug_gather_offsets(const snug_graph *graph, const struct runtime_model *runtime,
                         const snug_plan *plan, uint64_t *offsets)
{
    if (plan->account.layout != LAYOUT_NEW) {
        for (size_t t = 0; t < graph->tensors.count; t++)
            offsets[t] = plan->account.layout == LAYOUT_OWN ? runtime->own_offsets[t] : SNUG_UNSET;
        return;
    }
    memcpy(offsets, runtime->idle_offsets, graph->tensors.count * sizeof *offsets);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[plan->buffers.at[i].tensor] = plan->buffers.at[i].offset;
}

static snug_status simulate(struct pool *pool, size_t bytes, const struct runtime_model *runtime,
                            const snug_plan *plan, uint64_t *offsets, uint64_t *needed,
                            snug_error *err)
{
    struct placement placement = {0};
    const uint64_t *given = snug_copy(pool, offsets, bytes);
    NEED(given);
    NEED(placement.tensors = snug_copy(pool, offsets, bytes));
    *needed = 0;
    for (size_t b = 0; b < runtime->build_count; b++) {
        const struct kernel_build *build = &runtime->builds[b];
        if (!build->is_counted || build->same_as != b)
            continue;
        memcpy(placement.tensors, given, bytes);
        TRY(runtime->place(runtime->context, build, &pool->allocator, plan, &placement, err));
        if (placement.needed >= *needed)
            memcpy(offsets, placement.tensors, bytes);
        *needed = MAX(*needed, placement.needed);
    }
    return SNUG_OK;
}

snug_status snug_simulate_runtime(const snug_graph *graph, const struct runtime_model *runtime,
                                  const snug_allocator *allocator, const snug_plan *plan,
                                  uint64_t *offsets, uint64_t *needed, snug_error *err)
{
    struct pool pool = snug_pool(allocator);
    snug_status status = simulate(&pool, graph->tensors.count * sizeof *offsets, runtime, plan,
                                  offsets, needed, err);
    snug_pool_free(&pool);
    return status;
}

static snug_status adopt_layout(struct pool *pool, const snug_graph *graph,
                                const struct runtime_model *runtime, const struct ids *orders,
                                const snug_options *options, snug_plan *plan, snug_error *err)
{
    tie_vec ties = {0};
    uint64_t *offsets, needed;
    NEW(pool, offsets, graph->tensors.count);
    TRY(snug_expand(pool, graph, orders, options->keep_inputs, plan, &ties));
    snug_gather_offsets(graph, runtime, plan, offsets);
    TRY(snug_simulate_runtime(graph, runtime, options->allocator, plan, offsets, &needed, err));
    FOR_EACH (snug_buffer, buffer, plan->buffers)
        buffer->offset = offsets[buffer->tensor];
    TRY(snug_plan_size_arena(plan, 0));
    snug_plan_seal(plan, options, needed, 0);
    return SNUG_OK;
}

static snug_status plan_of_layout(const snug_graph *graph, const struct runtime_model *runtime,
                                  enum layout_source layout, const struct ids *orders,
                                  const snug_options *options, snug_plan **plan, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    *plan = NULL;
    TRY(snug_plan_create(options->allocator, plan));
    (*plan)->account.layout = layout;
    snug_status status = adopt_layout(&pool, graph, runtime, orders, options, *plan, err);
    snug_pool_free(&pool);
    return snug_hand_out(status, plan);
}

snug_status snug_own_plan(const snug_graph *graph, const struct runtime_model *runtime,
                          const snug_options *options, snug_plan **plan, snug_error *err)
{
    enum layout_source layout = LAYOUT_RUNTIME;
    for (size_t t = 0; t < graph->tensors.count; t++)
        layout = runtime->own_offsets[t] == SNUG_UNSET ? layout : LAYOUT_OWN;
    return plan_of_layout(graph, runtime, layout, NULL, options, plan, err);
}

snug_status snug_plan_without_offsets(const snug_graph *graph, const struct runtime_model *runtime,
                                      const struct ids *orders, const snug_options *options,
                                      snug_plan **plan, snug_error *err)
{
    return plan_of_layout(graph, runtime, LAYOUT_RUNTIME, orders, options, plan, err);
}

snug_status snug_find_layout_peak(struct pool *pool, const snug_graph *graph,
                                  const struct runtime_model *runtime, snug_plan *plan)
{
    struct account *account = &plan->account;
    struct load load;
    uint64_t *scratch;
    NEW(pool, scratch, graph->ops.count);
    for (size_t i = 0; i < runtime->scratch_count; i++)
        scratch[runtime->scratch[i].op] += runtime->scratch[i].bytes;
    TRY(snug_find_load(pool, plan, NULL, &load));
    account->peak = load.bytes[0];
    account->peak_time = 0;
    account->peak_is_of_ends = false;
    for (uint32_t now = 0; now < plan->steps.count; now++) {
        uint64_t bytes = load.bytes[now] + scratch[plan->steps.at[now].op];
        account->peak_time = bytes > account->peak ? now : account->peak_time;
        account->peak = MAX(account->peak, bytes);
    }
    plan->info.peak = account->peak = MIN(account->peak, plan->info.needed);
    return SNUG_OK;
}
