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

struct audit {
    struct pool pool;
    const snug_model *model;
    snug_options options;
    struct specialised run;
    struct text text;       /* Of the plan file. */
    snug_plan *plan, *read; /* The result; and for bare buffers, the plan as the file has it. */
    snug_error *err;
};

static snug_status read_offsets_csv(struct audit *audit, const struct text *text, snug_plan *plan)
{
    snug_model table = {.pool = snug_pool(audit->options.allocator)};
    snug_status status = snug_csv_format.read_text(&audit->pool, &table, text, audit->err);
    if (status == SNUG_OK && !table.carries_plan)
        status =
            BAD_INPUT(audit->err, "%s: this is no plan: the column offset is missing", text->name);
    if (status == SNUG_OK)
        status = snug_plan_of_buffers(&table.buffers, table.buffers.pinned, plan);
    for (size_t i = 0; status == SNUG_OK && table.arenas && i < plan->buffers.count; i++)
        plan->buffers.at[i].memory = table.arenas[i];
    snug_pool_free(&table.pool);
    return status;
}

static snug_status load_plan_file(struct audit *audit, const char *path)
{
    const char *name = snug_name_of_path(path);
    struct bytes bytes;
    TRY(snug_read_file(&audit->pool, path, &bytes, audit->err));
    if (snug_is_binary_model(bytes))
        return BAD_INPUT(audit->err, "%s: this is a model; to check its plan, name it alone", name);
    return snug_decode_text(&audit->pool, name, bytes, &audit->text, audit->err);
}

static snug_status read_plan_file(struct audit *audit, snug_plan **plan)
{
    const snug_model *model = audit->model;
    const struct text text = audit->text;
    TRY(snug_plan_create(audit->options.allocator, plan));
    if (model->format->owns_foreign_plan && model->format->owns_foreign_plan(&text))
        return model->format->read_foreign_plan(&audit->pool, model, &text, *plan, audit->err);
    if (*skip_json_space(text.begin) == '{' || !snug_csv_format.owns_text(&text))
        return snug_read_plan(&audit->pool, &text, audit->run.graph, audit->options.target, *plan,
                              audit->err);
    if (model->graph)
        return BAD_INPUT(audit->err, "%s: a CSV has no steps; check a graph with its .json plan",
                         text.name);
    return read_offsets_csv(audit, &text, *plan);
}

static snug_status match_offsets(struct audit *audit, uint64_t *offsets, uint32_t *arenas)
{
    const snug_buffers *buffers = &audit->model->buffers;
    const snug_plan *read = audit->read;
    struct names names = {0};
    uint32_t index;
    for (uint32_t i = 0; i < buffers->count; i++) {
        offsets[i] = SNUG_UNSET;
        TRY(snug_names_add(&audit->pool, &names, buffers->names[i], i, &index));
    }
    for (size_t i = 0; i < read->buffers.count; i++) {
        const snug_buffer *buffer = &read->buffers.at[i];
        index = snug_names_find(&names, buffer->name);
        if (index == SNUG_NONE || offsets[index] != SNUG_UNSET)
            return FAULT(audit->err, "buffer '%s' is %s", buffer->name,
                         index == SNUG_NONE ? "not in the input" : "placed twice");
        offsets[index] = buffer->offset, arenas[index] = buffer->memory;
        if (read->memories.count &&
            buffer->offset + buffers->size[index] > read->memories.at[buffer->memory].size)
            return FAULT(audit->err, "buffer '%s' ends outside its memory", buffer->name);
    }
    return SNUG_OK;
}

static snug_status check_buffers(struct audit *audit, const char *path)
{
    const snug_buffers *buffers = &audit->model->buffers;
    uint64_t *offsets;
    uint32_t *arenas;
    NEW(&audit->pool, offsets, buffers->count);
    NEW(&audit->pool, arenas, buffers->count);
    snug_buffers constraints = *buffers;
    if (path) {
        TRY(refuse_pins_in_arenas(audit->model, audit->err));
        TRY(read_plan_file(audit, &audit->read));
        TRY(match_offsets(audit, offsets, arenas));
    } else {
        constraints.pinned = NULL; /* The offsets are the plan itself. */
        for (size_t i = 0; i < buffers->count; i++) {
            offsets[i] = pin_of(buffers, i);
            arenas[i] = audit->model->arenas ? audit->model->arenas[i] : 0;
        }
    }
    TRY(snug_verify_arenas(&constraints, offsets, arenas, &audit->options, audit->err));
    TRY(snug_plan_create(audit->options.allocator, &audit->plan));
    snug_plan *plan = audit->plan;
    TRY(snug_plan_of_buffers(buffers, offsets, plan));
    TRY(snug_plan_list_memories(plan, NULL));
    for (size_t i = 0; i < buffers->count; i++) {
        while (plan->further_arenas < arenas[i])
            TRY(snug_plan_add_arena(plan, 0));
        snug_memory *memory = &plan->memories.at[plan->buffers.at[i].memory = arenas[i]];
        memory->size = MAX(memory->size, offsets[i] + buffers->size[i]);
    }
    snug_plan_seal(plan, &audit->options, sum_of_arenas(plan), 0);
    return SNUG_OK;
}

static snug_status check_scratch(struct audit *audit, const snug_graph *graph)
{
    struct trial_runs trial;
    TRY(snug_try_on_builds(graph, audit->run.runtime, audit->plan, &audit->options, &trial,
                           audit->err));
    audit->plan->account.runs = trial;
    if (trial.breaks_on)
        return FAULT(audit->err,
                     "the runtime puts the scratch of the %s kernels on a tensor that must be kept",
                     trial.breaks_on);
    return SNUG_OK;
}

static snug_status check_graph(struct audit *audit, const char *path)
{
    const snug_model *model = audit->model;
    const snug_target *target = audit->options.target;
    struct plan_heading recorded = {1, path ? NULL : model->recorded_kernels};
    if (path && model->format->specialise && *skip_json_space(audit->text.begin) == '{')
        TRY(snug_read_plan_heading(&audit->pool, &audit->text, &recorded, audit->err));
    TRY(snug_specialise(&audit->pool, model,
                        audit->options.kernels ? audit->options.kernels : recorded.kernels,
                        &audit->run, audit->err));
    if (target && recorded.format >= PLAN_WITH_SCRATCH)
        TRY(snug_leave_runtime(&audit->pool, &audit->run, audit->err));
    if (path)
        TRY(read_plan_file(audit, &audit->plan));
    const struct runtime_model *runtime = audit->run.runtime;
    snug_graph placed, *graph = &placed;
    TRY(snug_graph_for_target(audit->run.graph, target, graph, audit->err));
    if (!path)
        TRY(snug_own_plan(graph, runtime, &audit->options, &audit->plan, audit->err));
    TRY(snug_verify_plan(graph, audit->plan, &audit->options, audit->err));
    TRY(snug_count_reruns(&audit->pool, graph, audit->plan));
    TRY(snug_mark_support(&audit->pool, graph, audit->plan));
    bool is_run_by_runtime =
        runtime && !target && !audit->plan->info.rerun_count && !audit->options.live_bytes;
    if (is_run_by_runtime)
        TRY(check_scratch(audit, graph));
    if (!path && !audit->options.live_bytes)
        return SNUG_OK;
    if (target) {
        TRY(snug_time_plan(&audit->pool, graph, target, audit->plan, &audit->plan->timing));
        TRY(snug_note_target(audit->plan, graph, &audit->options));
    }
    uint64_t needed = sum_of_arenas(audit->plan) + graph->counted_bytes, *offsets;
    if (audit->options.live_bytes) {
        struct live_peak peak;
        TRY(snug_measure_live_bytes(&audit->pool, graph, audit->plan, &audit->options, &peak));
        needed = peak.bytes;
    }
    if (is_run_by_runtime) {
        NEW(&audit->pool, offsets, graph->tensors.count);
        snug_gather_offsets(graph, runtime, audit->plan, offsets);
        TRY(snug_simulate_runtime(graph, runtime, audit->options.allocator, audit->plan, offsets,
                                  &needed, audit->err));
    } else {
        needed = saturating_add(needed, snug_most_scratch(runtime));
    }
    for (size_t i = 0; i < audit->plan->buffers.count; i++)
        note_alignment(audit->plan, graph->tensors.at[audit->plan->buffers.at[i].tensor].alignment);
    snug_plan_seal(audit->plan, &audit->options, needed, 0);
    return SNUG_OK;
}

static snug_status run_audit(struct audit *audit, const char *path, const snug_options *given)
{
    const snug_model *model = audit->model;
    TRY(snug_take_options(&audit->options, given, audit->err));
    audit->pool = snug_pool(audit->options.allocator);
    if (!model)
        return BAD_INPUT(audit->err, "the model is NULL");
    TRY(refuse_instance(model, audit->err));
    TRY(snug_take_cpu(model, &audit->options, audit->err));
    TRY(refuse_unrunnable(model, &audit->options, audit->err));
    if (!model->graph)
        TRY(snug_refuse_target(&audit->options, audit->err));
    if (!path)
        heed_record(model, &audit->options);
    if (!path && model->broken_plan)
        return FAULT(audit->err, "%s", model->broken_plan);
    if (!path && ((!model->carries_plan && !model->runtime) || audit->options.target))
        return BAD_INPUT(audit->err, "%s: it carries no plan%s, so name a plan file too",
                         model->name, audit->options.target ? " for a target" : "");
    if (path)
        TRY(load_plan_file(audit, path));
    TRY(model->graph ? check_graph(audit, path) : check_buffers(audit, path));
    audit->plan->account.only_checked = true;
    audit->plan->kernels = audit->run.kernels;
    TRY(snug_size_arenas(model, &audit->options, audit->plan, audit->err));
    return snug_check_capacity(bytes_to_fit(audit->plan), &audit->options, audit->err);
}

snug_status snug_model_check(const snug_model *model, const char *plan_path,
                             const snug_options *options, snug_plan **plan, snug_error *err)
{
    snug_error own = {0};
    struct audit audit = {.pool = snug_pool(NULL), .model = model, .err = &own};
    snug_status status = run_audit(&audit, plan_path, options);
    if (status == SNUG_FAULT && audit.run.kernels)
        snug_error_prefix(&own, "with %s kernels, ", audit.run.kernels);
    if (status == SNUG_FAULT)
        snug_error_prefix(&own, "%s: ", plan_path ? snug_name_of_path(plan_path) : model->name);
    snug_finish_with(&audit.run, audit.plan);
    if (plan)
        *plan = status == SNUG_OK ? audit.plan : NULL;
    if (!plan || status != SNUG_OK)
        snug_plan_destroy(audit.plan);
    snug_plan_destroy(audit.read);
    snug_pool_free(&audit.pool);
    return snug_conclude(status, &own, err);
}
