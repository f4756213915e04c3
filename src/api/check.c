/* Finds the plan to check, in the model or in a file, and matches it with the model. */
#include "check/check.h"

#include "analysis/liveness.h"
#include "api/files.h"
#include "base/arith.h"
#include "base/buffers.h"
#include "base/options.h"
#include "driver/arena.h"
#include "formats/codec/json/json.h"
#include "formats/native/csv/csv.h"
#include "formats/native/plan/plan_file.h"
#include "ir/target/target.h"
#include "pipeline/runtime/baseline.h"

struct check_job {
    struct pool pool;
    const snug_model *model;
    snug_options options;
    struct specialised run;
    struct text text;       /* Of the plan file. */
    snug_plan *plan, *read; /* The result; and for bare buffers, the plan as the file has it. */
    snug_error *err;
};

static snug_status read_offsets_csv(struct check_job *job, const struct text *text, snug_plan *plan)
{
    snug_model table = {.pool = snug_pool(job->options.allocator)};
    snug_status status = snug_csv_format.read_text(&job->pool, &table, text, job->err);
    if (status == SNUG_OK && !table.carries_plan)
        status =
            BAD_INPUT(job->err, "%s: this is not a plan: the column offset is missing", text->name);
    if (status == SNUG_OK)
        status = snug_plan_of_buffers(&table.buffers, table.buffers.pinned, plan);
    for (size_t i = 0; status == SNUG_OK && table.arenas && i < plan->buffers.count; i++)
        plan->buffers.at[i].memory = table.arenas[i];
    snug_pool_free(&table.pool);
    return status;
}

static snug_status load_plan_file(struct check_job *job, const char *path)
{
    const char *name = snug_name_of_path(path);
    struct bytes bytes;
    TRY(snug_read_file(&job->pool, path, &bytes, job->err));
    if (snug_is_binary_model(bytes))
        return BAD_INPUT(job->err, "%s: this is a model; to check its plan, name it alone", name);
    return snug_decode_text(&job->pool, name, bytes, &job->text, job->err);
}

static snug_status read_plan_file(struct check_job *job, snug_plan **plan)
{
    const snug_model *model = job->model;
    const struct text text = job->text;
    TRY(snug_plan_create(job->options.allocator, plan));
    if (model->format->owns_foreign_plan && model->format->owns_foreign_plan(&text))
        return model->format->read_foreign_plan(&job->pool, model, &text, *plan, job->err);
    if (*skip_json_space(text.begin) == '{' || !snug_csv_format.owns_text(&text))
        return snug_read_plan(&job->pool, &text, job->run.graph, job->options.target, *plan,
                              job->err);
    if (model->graph)
        return BAD_INPUT(job->err, "%s: a CSV has no steps; check a graph with its .json plan",
                         text.name);
    return read_offsets_csv(job, &text, *plan);
}

static snug_status match_offsets(struct check_job *job, uint64_t *offsets, uint32_t *arenas)
{
    const snug_buffers *buffers = &job->model->buffers;
    const snug_plan *read = job->read;
    struct names names = {0};
    uint32_t index;
    for (uint32_t i = 0; i < buffers->count; i++) {
        offsets[i] = SNUG_UNSET;
        TRY(snug_names_add(&job->pool, &names, buffers->names[i], i, &index));
    }
    for (size_t i = 0; i < read->buffers.count; i++) {
        const snug_buffer *buffer = &read->buffers.at[i];
        index = snug_names_find(&names, buffer->name);
        if (index == SNUG_NONE || offsets[index] != SNUG_UNSET)
            return FAULT(job->err, "buffer '%s' is %s", buffer->name,
                         index == SNUG_NONE ? "not in the input" : "placed twice");
        offsets[index] = buffer->offset, arenas[index] = buffer->memory;
        if (read->memories.count &&
            buffer->offset + buffers->size[index] > read->memories.at[buffer->memory].size)
            return FAULT(job->err, "buffer '%s' ends outside its memory", buffer->name);
    }
    return SNUG_OK;
}

static snug_status check_buffers(struct check_job *job, const char *path)
{
    const snug_buffers *buffers = &job->model->buffers;
    uint64_t *offsets;
    uint32_t *arenas;
    NEW(&job->pool, offsets, buffers->count);
    NEW(&job->pool, arenas, buffers->count);
    snug_buffers constraints = *buffers;
    if (path) {
        TRY(refuse_pins_in_arenas(job->model, job->err));
        TRY(read_plan_file(job, &job->read));
        TRY(match_offsets(job, offsets, arenas));
    } else {
        constraints.pinned = NULL; /* The offsets are the plan itself. */
        for (size_t i = 0; i < buffers->count; i++) {
            offsets[i] = pin_of(buffers, i);
            arenas[i] = job->model->arenas ? job->model->arenas[i] : 0;
        }
    }
    TRY(snug_verify_packing(&constraints, offsets, arenas, &job->options, job->err));
    TRY(snug_plan_create(job->options.allocator, &job->plan));
    snug_plan *plan = job->plan;
    TRY(snug_plan_of_buffers(buffers, offsets, plan));
    TRY(snug_plan_list_memories(plan, NULL));
    for (size_t i = 0; i < buffers->count; i++) {
        while (plan->further_arenas < arenas[i])
            TRY(snug_plan_add_arena(plan, 0));
        snug_memory *memory = &plan->memories.at[plan->buffers.at[i].memory = arenas[i]];
        memory->size = MAX(memory->size, offsets[i] + buffers->size[i]);
    }
    snug_plan_seal(plan, &job->options, sum_of_arenas(plan), 0);
    return SNUG_OK;
}

static snug_status check_scratch(struct check_job *job, const snug_graph *graph)
{
    struct trial_runs trial;
    TRY(snug_try_on_builds(graph, job->run.runtime, job->plan, &job->options, &trial, job->err));
    job->plan->account.runs = trial;
    if (trial.breaks_on)
        return FAULT(job->err,
                     "the runtime puts the scratch of the %s kernels on a tensor that must be kept",
                     trial.breaks_on);
    return SNUG_OK;
}

static snug_status check_graph(struct check_job *job, const char *path)
{
    const snug_model *model = job->model;
    const snug_target *target = job->options.target;
    struct plan_heading recorded = {1, path ? NULL : model->recorded_kernels};
    if (path && model->format->specialise && *skip_json_space(job->text.begin) == '{')
        TRY(snug_read_plan_heading(&job->pool, &job->text, &recorded, job->err));
    TRY(snug_specialise(&job->pool, model,
                        job->options.kernels ? job->options.kernels : recorded.kernels, &job->run,
                        job->err));
    if (target && recorded.format >= PLAN_WITH_SCRATCH)
        TRY(snug_leave_runtime(&job->pool, &job->run, job->err));
    if (path)
        TRY(read_plan_file(job, &job->plan));
    const struct runtime_model *runtime = job->run.runtime;
    snug_graph placed, *graph = &placed;
    TRY(snug_graph_for_target(job->run.graph, target, graph, job->err));
    if (!path)
        TRY(snug_own_plan(graph, runtime, &job->options, &job->plan, job->err));
    TRY(snug_verify_plan(graph, job->plan, &job->options, job->err));
    TRY(snug_count_reruns(&job->pool, graph, job->plan));
    TRY(snug_mark_support(&job->pool, graph, job->plan));
    bool is_run_by_runtime =
        runtime && !target && !job->plan->info.rerun_count && !job->options.live_bytes;
    if (is_run_by_runtime)
        TRY(check_scratch(job, graph));
    if (!path && !job->options.live_bytes)
        return SNUG_OK;
    if (target) {
        TRY(snug_time_plan(&job->pool, graph, target, job->plan, &job->plan->timing));
        TRY(snug_note_target(job->plan, graph, &job->options));
    }
    uint64_t needed = sum_of_arenas(job->plan) + graph->counted_bytes, *offsets;
    if (job->options.live_bytes) {
        struct live_peak peak;
        TRY(snug_measure_live_bytes(&job->pool, graph, job->plan, &job->options, &peak));
        needed = peak.bytes;
    }
    if (is_run_by_runtime) {
        NEW(&job->pool, offsets, graph->tensors.count);
        snug_gather_offsets(graph, runtime, job->plan, offsets);
        TRY(snug_simulate_runtime(graph, runtime, job->options.allocator, job->plan, offsets,
                                  &needed, job->err));
    } else {
        needed = saturating_add(needed, snug_most_scratch(runtime));
    }
    for (size_t i = 0; i < job->plan->buffers.count; i++)
        note_alignment(job->plan, graph->tensors.at[job->plan->buffers.at[i].tensor].alignment);
    snug_plan_seal(job->plan, &job->options, needed, 0);
    return SNUG_OK;
}

static snug_status run_check(struct check_job *job, const char *path, const snug_options *given)
{
    const snug_model *model = job->model;
    TRY(snug_take_options(&job->options, given, job->err));
    job->pool = snug_pool(job->options.allocator);
    if (!model)
        return BAD_INPUT(job->err, "the model is NULL");
    TRY(refuse_instance(model, job->err));
    TRY(snug_take_cpu(model, &job->options, job->err));
    TRY(refuse_unrunnable(model, &job->options, job->err));
    if (!model->graph)
        TRY(snug_refuse_target(&job->options, job->err));
    if (!path)
        add_recorded_options(model, &job->options);
    if (!path && model->broken_plan)
        return FAULT(job->err, "%s", model->broken_plan);
    if (!path && ((!model->carries_plan && !model->runtime) || job->options.target))
        return BAD_INPUT(job->err, "%s: it carries no plan%s, so name a plan file too", model->name,
                         job->options.target ? " for a target" : "");
    if (path)
        TRY(load_plan_file(job, path));
    TRY(model->graph ? check_graph(job, path) : check_buffers(job, path));
    job->plan->account.only_checked = true;
    job->plan->kernels = job->run.kernels;
    TRY(snug_size_arenas(model, &job->options, job->plan, job->err));
    return snug_check_capacity(bytes_to_fit(job->plan), &job->options, job->err);
}

snug_status snug_model_check(const snug_model *model, const char *plan_path,
                             const snug_options *options, snug_plan **plan, snug_error *err)
{
    snug_error own = {0};
    struct check_job job = {.pool = snug_pool(NULL), .model = model, .err = &own};
    snug_status status = run_check(&job, plan_path, options);
    if (status == SNUG_FAULT && job.run.kernels)
        snug_error_prefix(&own, "with %s kernels, ", job.run.kernels);
    if (status == SNUG_FAULT)
        snug_error_prefix(&own, "%s: ", plan_path ? snug_name_of_path(plan_path) : model->name);
    snug_finish_with(&job.run, job.plan);
    if (plan)
        *plan = status == SNUG_OK ? job.plan : NULL;
    if (!plan || status != SNUG_OK)
        snug_plan_destroy(job.plan);
    snug_plan_destroy(job.read);
    snug_pool_free(&job.pool);
    return snug_conclude(status, &own, err);
}
