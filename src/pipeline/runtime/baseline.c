#include "pipeline/runtime/baseline.h"

#include <string.h>

#include "base/sort.h"

struct layout_trial {
    struct pool *pool;
    const snug_graph *graph;
    const snug_plan *plan;
    const struct kernel_build *build;
    struct placement placement;
    bool *is_run;        /* For each operator. */
    uint32_t *view_base; /* For each tensor: the last input that it was found to be a view of. */
};

static bool overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes)
{
    return a != SNUG_UNSET && b != SNUG_UNSET && a < b + b_bytes && b < a + a_bytes;
}

static bool tensors_overlap(const struct layout_trial *trial, uint32_t tensor, uint32_t other)
{
    const struct tensor *tensors = trial->graph->tensors.at;
    const uint64_t *offsets = trial->placement.tensors;
    return overlap(offsets[tensor], tensors[tensor].bytes, offsets[other], tensors[other].bytes);
}

static enum fate fate_if_written_by(const struct layout_trial *trial, uint32_t op)
{
    return trial->graph->ops.at[op].region == SNUG_MAIN_REGION ? FATE_LOST : FATE_AT_RISK;
}

static enum fate fate_under_scratch(const struct layout_trial *trial, uint32_t tensor)
{
    enum fate fate = FATE_INTACT;
    for (size_t i = 0; i < trial->build->scratch_count; i++) {
        const struct scratch_request *request = &trial->build->scratch[i];
        if (trial->is_run[request->op] &&
            overlap(trial->placement.scratch[i], request->written, trial->placement.tensors[tensor],
                    trial->graph->tensors.at[tensor].bytes))
            fate = MAX(fate, fate_if_written_by(trial, request->op));
    }
    return fate;
}

/* A view at its proper offset rewrites the same bytes, so the input survives. */
static bool is_view_of(const struct layout_trial *trial, const struct op *op, uint32_t output,
                       uint32_t input)
{
    const uint64_t *offsets = trial->placement.tensors;
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
        if (sharing->kind == SNUG_SHARING_VIEW && sharing->output == output &&
            trial->view_base[sharing->input] == input &&
            offsets[output] - offsets[sharing->input] ==
                (uint64_t)snug_sharing_distance(trial->graph, sharing))
            return true;
    return false;
}

static enum fate fate_of(struct layout_trial *trial, uint32_t input)
{
    const snug_plan *plan = trial->plan;
    enum fate fate = fate_under_scratch(trial, input);
    trial->view_base[input] = input;
    for (size_t now = 0; now < plan->steps.count && fate != FATE_LOST; now++) {
        const struct op *op = &trial->graph->ops.at[plan->steps.at[now].op];
        FOR_EACH (const uint32_t, output, op->outputs) {
            if (!in_arena(trial->graph, *output) || !tensors_overlap(trial, *output, input))
                continue;
            if (is_view_of(trial, op, *output, input))
                trial->view_base[*output] = input;
            else
                fate = MAX(fate, fate_if_written_by(trial, plan->steps.at[now].op));
        }
    }
    for (size_t b = 1; b < plan->blocks.count && fate == FATE_INTACT; b++)
        FOR_EACH (const uint32_t, argument, plan->blocks.at[b].inputs)
            if (*argument != SNUG_NONE &&
                tensors_overlap(trial, plan->buffers.at[*argument].tensor, input))
                fate = FATE_AT_RISK;
    return fate;
}

static size_t count_io(const snug_graph *graph)
{
    return graph->regions.at[SNUG_MAIN_REGION].inputs.count +
           graph->regions.at[SNUG_MAIN_REGION].outputs.count;
}

static uint32_t io_at(const snug_graph *graph, size_t index)
{
    const struct region *main = &graph->regions.at[SNUG_MAIN_REGION];
    return index < main->inputs.count ? main->inputs.at[index]
                                      : main->outputs.at[index - main->inputs.count];
}

static snug_status read_outcome(struct layout_trial *trial, struct run_outcome *run)
{
    const snug_graph *graph = trial->graph;
    size_t inputs = graph->regions.at[SNUG_MAIN_REGION].inputs.count;
    *run = (struct run_outcome){.needed = trial->placement.needed,
                                .is_overrun = trial->placement.is_overrun};
    NEW(trial->pool, run->fates, inputs);
    NEW(trial->pool, run->io_offsets, count_io(graph));
    memset(trial->view_base, 0xff, graph->tensors.count * sizeof *trial->view_base);
    for (size_t i = 0; i < count_io(graph); i++) {
        uint32_t end = io_at(graph, i);
        run->io_offsets[i] = in_arena(graph, end) ? trial->placement.tensors[end] : SNUG_UNSET;
        if (i < inputs && is_reusable(graph, end))
            run->fates[i] = fate_of(trial, end);
    }
    FOR_EACH (const snug_buffer, buffer, trial->plan->buffers)
        run->loses_state |= graph->tensors.at[buffer->tensor].non_reusable &&
                            fate_under_scratch(trial, buffer->tensor) != FATE_INTACT;
    return SNUG_OK;
}

static snug_status simulate_builds(struct pool *pool, const snug_graph *graph,
                                   const struct runtime_model *runtime, const snug_plan *plan,
                                   const struct run_outcome **outcomes, snug_error *err)
{
    struct layout_trial trial = {.pool = pool, .graph = graph, .plan = plan};
    struct run_outcome *runs;
    NEW(pool, runs, runtime->build_count);
    NEW(pool, trial.is_run, graph->ops.count);
    NEW(pool, trial.view_base, graph->tensors.count);
    NEW(pool, trial.placement.tensors, graph->tensors.count);
    FOR_EACH (const snug_step, step, plan->steps)
        trial.is_run[step->op] = true;
    for (size_t b = 0; b < runtime->build_count; b++) {
        trial.build = &runtime->builds[b];
        runs[b] = runs[trial.build->same_as];
        if (trial.build->same_as != b)
            continue;
        NEW(pool, trial.placement.scratch, trial.build->scratch_count);
        snug_gather_offsets(graph, runtime, plan, trial.placement.tensors);
        TRY(runtime->place(runtime->context, trial.build, &pool->allocator, plan, &trial.placement,
                           err));
        TRY(read_outcome(&trial, &runs[b]));
    }
    *outcomes = runs;
    return SNUG_OK;
}

snug_status snug_survey_baseline(struct pool *pool, const snug_graph *graph,
                                 const struct runtime_model *runtime, const snug_options *options,
                                 struct baseline *baseline, snug_error *err)
{
    snug_plan *plan;
    *baseline = (struct baseline){.layout = LAYOUT_RUNTIME};
    TRY(snug_plan_without_offsets(graph, runtime, NULL, options, &plan, err));
    snug_status status = simulate_builds(pool, graph, runtime, plan, &baseline->unplanned, err);
    for (size_t t = 0; t < graph->tensors.count && !runtime->own_is_stale; t++)
        if (runtime->own_offsets[t] != SNUG_UNSET)
            baseline->layout = plan->account.layout = LAYOUT_OWN;
    baseline->runs = baseline->unplanned;
    if (status == SNUG_OK && baseline->layout == LAYOUT_OWN)
        status = simulate_builds(pool, graph, runtime, plan, &baseline->runs, err);
    if (options->overwrite_inputs)
        baseline->runs = NULL;
    snug_plan_destroy(plan);
    return status;
}

uint64_t snug_ceiling_of(const struct runtime_model *runtime, size_t build)
{
    const struct baseline *baseline = runtime->baseline;
    if (!baseline)
        return MAX_BYTES;
    /* A build that tiling cannot help is not charged its overhead, or it would veto tiling for all.
     * The summary names such a build. */
    const struct kernel_build *kernels = &runtime->builds[build];
    if (baseline->added && !kernels->is_counted &&
        cannot_gain_from_tiling(baseline->unplanned[build].needed, baseline->unplanned[0].needed))
        return snug_ceiling_of(runtime, 0);
    uint64_t added = kernels->copies_filters && !kernels->is_counted ? 0 : baseline->added;
    return baseline->unplanned[build].needed - MIN(added, baseline->unplanned[build].needed);
}

bool snug_must_survive(const struct runtime_model *runtime, const snug_options *options,
                       size_t build, size_t input)
{
    const struct baseline *baseline = runtime->baseline;
    return options->keep_inputs ||
           (baseline && baseline->runs && baseline->runs[build].fates[input] != FATE_LOST);
}

static bool io_overlaps(const snug_graph *graph, const struct run_outcome *run, size_t a, size_t b)
{
    return run->io_offsets[a] != SNUG_UNSET && run->io_offsets[b] != SNUG_UNSET &&
           overlap(run->io_offsets[a], graph->tensors.at[io_at(graph, a)].bytes, run->io_offsets[b],
                   graph->tensors.at[io_at(graph, b)].bytes);
}

struct io_pair {
    uint32_t first, second;
};

typedef VEC(struct io_pair) pair_vec;

static snug_status list_io_overlaps(struct pool *pool, const snug_graph *graph,
                                    const struct run_outcome *run, pair_vec *pairs)
{
    uint32_t *rising;
    size_t count = count_io(graph);
    TRY(snug_sorted_ids(pool, count, run->io_offsets, &rising));
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count && io_overlaps(graph, run, rising[i], rising[j]); j++)
            PUSH(pool, *pairs,
                 (struct io_pair){MIN(rising[i], rising[j]), MAX(rising[i], rising[j])});
    return SNUG_OK;
}

snug_status snug_promised_graph(struct pool *pool, const snug_graph *graph,
                                const struct runtime_model *runtime, const snug_graph **promised)
{
    const struct run_outcome *runs = runtime && runtime->baseline ? runtime->baseline->runs : NULL;
    size_t inputs = graph->regions.at[SNUG_MAIN_REGION].inputs.count;
    struct input_promise *promises;
    snug_graph *copy;
    pair_vec pairs = {0};
    id_vec *lists;
    *promised = graph;
    if (!runs)
        return SNUG_OK;
    NEW(pool, promises, inputs);
    NEW(pool, lists, inputs);
    TRY(list_io_overlaps(pool, graph, runs, &pairs));
    FOR_EACH (const struct io_pair, pair, pairs) {
        bool always = pair->first < inputs;
        for (size_t b = 1; b < runtime->build_count; b++)
            always &= io_overlaps(graph, &runs[b], pair->first, pair->second);
        if (always)
            PUSH(pool, lists[pair->first], io_at(graph, pair->second));
    }
    for (size_t i = 0; i < inputs; i++) {
        promises[i].may_meet = (struct ids){lists[i].at, lists[i].count};
        for (size_t b = 0; b < runtime->build_count; b++)
            promises[i].is_kept |= runs[b].fates[i] != FATE_LOST;
    }
    NEED(copy = snug_copy(pool, graph, sizeof *graph));
    copy->promises = promises;
    *promised = copy;
    return SNUG_OK;
}

static snug_status try_on_builds(struct pool *pool, const snug_graph *graph,
                                 const struct runtime_model *runtime, const snug_plan *plan,
                                 const snug_options *options, struct trial_runs *trial,
                                 snug_error *err)
{
    const struct baseline *baseline = runtime->baseline;
    const struct run_outcome *runs;
    bool is_as_given = baseline && baseline->layout != LAYOUT_NEW &&
                       baseline->layout == plan->account.layout && !plan->account.is_reordered;
    TRY(simulate_builds(pool, graph, runtime, plan, &runs, err));
    for (size_t b = runtime->build_count; b-- > 0;) {
        pair_vec pairs = {0};
        bool breaks = runs[b].loses_state || (runs[b].is_overrun && baseline && !is_as_given &&
                                              !baseline->unplanned[b].is_overrun);
        for (size_t i = 0; i < graph->regions.at[SNUG_MAIN_REGION].inputs.count; i++)
            breaks |=
                runs[b].fates[i] != FATE_INTACT &&
                (is_as_given ? options->keep_inputs : snug_must_survive(runtime, options, b, i));
        if (baseline && baseline->runs)
            TRY(list_io_overlaps(pool, graph, &runs[b], &pairs));
        FOR_EACH (const struct io_pair, pair, pairs)
            breaks |= !io_overlaps(graph, &baseline->runs[b], pair->first, pair->second);
        if (b < MAX_BUILDS && !runtime->builds[b].decodes_elsewhere) {
            trial->names[b] = runtime->builds[b].name;
            trial->needs[b] = runs[b].needed;
        }
        if (breaks)
            trial->breaks_on = runtime->builds[b].name;
        if (runs[b].needed > snug_ceiling_of(runtime, b))
            trial->exceeds_on = runtime->builds[b].name;
        else if (baseline && runs[b].needed + baseline->added > baseline->unplanned[b].needed)
            trial->gains_nothing_on = runtime->builds[b].name;
    }
    return SNUG_OK;
}

snug_status snug_try_on_builds(const snug_graph *graph, const struct runtime_model *runtime,
                               const snug_plan *plan, const snug_options *options,
                               struct trial_runs *trial, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    *trial = (struct trial_runs){0};
    snug_status status = try_on_builds(&pool, graph, runtime, plan, options, trial, err);
    snug_pool_free(&pool);
    return status;
}
