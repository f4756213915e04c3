/* Hands each kind of output to its writer. */
#include "api/files.h"
#include "codegen/compiled.h"
#include "driver/tiling/tiling.h"
#include "formats/native/csv/csv.h"
#include "formats/native/graph/graph_file.h"
#include "formats/native/header/header.h"
#include "formats/native/plan/plan_file.h"
#include "formats/native/trace/trace.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/summary.h"

static bool belongs_to(const snug_plan *plan, const snug_model *model)
{
    if (!model->graph)
        return !plan->blocks.count && plan->buffers.count == model->buffers.count;
    for (size_t i = 0; i < plan->buffers.count; i++)
        if (plan->buffers.at[i].tensor >= model->graph->tensors.count)
            return false;
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.at[i].kind == SNUG_STEP_OP &&
            plan->steps.at[i].op >= model->graph->ops.count)
            return false;
    return plan->blocks.count > 0;
}

static snug_status require_writable(const snug_model *model, bool has_plan, snug_output output,
                                    snug_error *err)
{
    if (output == SNUG_OUTPUT_GRAPH && !model->graph)
        return BAD_INPUT(err,
                         "%s has bare buffers and no operators, so it cannot be written as a graph",
                         model->name);
    if (output == SNUG_OUTPUT_TRACE && !model->heap)
        return BAD_INPUT(err, "%s is not a trace of allocs and frees", model->name);
    if (output != SNUG_OUTPUT_GRAPH && output != SNUG_OUTPUT_TRACE && !has_plan)
        return BAD_INPUT(err, "without a plan, only a graph file (.json) can be written");
    if ((output == SNUG_OUTPUT_SOURCE || output == SNUG_OUTPUT_SELF_TEST) && !model->compiled)
        return BAD_INPUT(err, "C is written for a compiled model: use snugfit compile");
    if (output == SNUG_OUTPUT_MODEL && !model->format->rewrite)
        return BAD_INPUT(err, "the format of %s cannot hold a plan", model->name);
    if (output == SNUG_OUTPUT_MODEL && model->lacks_weights)
        return BAD_INPUT(err, "%s was loaded with skip_weights, so it cannot be written back",
                         model->name);
    return SNUG_OK;
}

static snug_status write_graph(struct pool *scratch, const snug_model *model, struct out *out,
                               snug_error *err)
{
    struct specialised run;
    TRY(snug_specialise(scratch, model, NULL, &run, err));
    snug_status status = snug_leave_runtime(scratch, &run, err);
    if (status == SNUG_OK)
        status = snug_write_graph(scratch, run.graph, out);
    snug_finish_with(&run, NULL);
    return status;
}

static snug_status write_drawing(struct pool *scratch, const snug_model *model,
                                 const snug_plan *plan, snug_output output, struct out *out,
                                 snug_error *err)
{
    snug_plan *own = NULL;
    snug_status status = plan && is_compared_with_runtime(model, plan) && !is_tiled(model)
                             ? snug_runtime_plan(scratch, model, plan, &own, err)
                             : SNUG_OK;
    if (status == SNUG_OK)
        status = snug_write_drawing(scratch, model, plan, own, output, out, err);
    snug_plan_destroy(own);
    return status;
}

/* Only a model with a runtime stores offsets. The others store just the order. */
static bool needs_offsets(const snug_model *model, snug_output output)
{
    return output == SNUG_OUTPUT_HEADER || output == SNUG_OUTPUT_REPORT ||
           output == SNUG_OUTPUT_PICTURE || (output == SNUG_OUTPUT_MODEL && model->runtime);
}

static snug_status write_output(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, snug_output output, struct out *out,
                                snug_error *err)
{
    if (!model || !out->sink)
        return BAD_INPUT(err, "the model or the sink is NULL");
    TRY(refuse_instance(model, err));
    TRY(require_writable(model, plan, output, err));
    if (plan && plan->own_graph && model->runtime &&
        plan->own_graph->ops.count == model->graph->ops.count) {
        snug_model *as_planned;
        NEW(scratch, as_planned, 1);
        as_planned->pool = snug_pool(&model->pool.allocator);
        snug_borrow_model(as_planned, model);
        as_planned->graph = plan->own_graph;
        as_planned->runtime = output == SNUG_OUTPUT_GRAPH ? NULL : model->runtime;
        model = as_planned;
    }
    if (plan && !belongs_to(plan, model))
        return BAD_INPUT(err, "the plan is not one of %s", model->name);
    if (plan && output == SNUG_OUTPUT_MODEL &&
        (plan->is_timed || (plan->info.rerun_count && !model->format->rewrites_reruns)))
        return BAD_INPUT(err, "a %s cannot hold a plan %s: write .json, .csv or .h",
                         model->format->extension,
                         plan->is_timed ? "for a target" : "that recomputes");
    if (plan && is_unpacked(plan) && needs_offsets(model, output))
        return BAD_INPUT(
            err, "%s needs offsets, and a plan for live bytes has none: write .json or .csv",
            output == SNUG_OUTPUT_MODEL    ? "a planned .tflite"
            : output == SNUG_OUTPUT_HEADER ? "a header"
                                           : "a report or a picture");
    switch (output) {
    case SNUG_OUTPUT_PLAN:
        snug_write_plan(model->graph, plan, out);
        return SNUG_OK;
    case SNUG_OUTPUT_CSV:
        TRY(snug_unroll(scratch, &model, &plan, err));
        return snug_write_csv(scratch, model, plan, out);
    case SNUG_OUTPUT_HEADER:
        return model->compiled ? model->format->write_c(scratch, model, plan, output, out, err)
                               : snug_write_header(scratch, model, plan, out, err);
    case SNUG_OUTPUT_SOURCE:
    case SNUG_OUTPUT_SELF_TEST:
        return model->format->write_c(scratch, model, plan, output, out, err);
    case SNUG_OUTPUT_MODEL:
        return model->format->rewrite(scratch, model, plan, out, err);
    case SNUG_OUTPUT_GRAPH:
        return write_graph(scratch, model, out, err);
    case SNUG_OUTPUT_TRACE:
        snug_write_trace(model->heap, out);
        return SNUG_OK;
    case SNUG_OUTPUT_JSON:
        return snug_write_json(scratch, model, plan, out);
    case SNUG_OUTPUT_REPORT:
    case SNUG_OUTPUT_PICTURE:
        return write_drawing(scratch, model, plan, output, out, err);
    case SNUG_OUTPUT_PARTITION_SPECS:
        return BAD_INPUT(err, "PartitionSpecs are written for a sharding: use snugfit shard");
    case SNUG_OUTPUT_SUMMARY:
        return snug_write_summary(scratch, model, plan, out);
    }
    return BAD_INPUT(err, "there is no output %u", (unsigned)output);
}

snug_status snug_model_write(const snug_model *model, const snug_plan *plan, snug_output output,
                             snug_sink_fn sink, void *context, snug_error *err)
{
    snug_error own = {0};
    struct pool scratch = snug_pool(model ? &model->pool.allocator : NULL);
    struct out out = {.sink = sink, .context = context};
    snug_status status = write_output(&scratch, model, plan, output, &out, &own);
    if (status == SNUG_OK && !snug_flush(&out))
        status = FAIL(&own, SNUG_IO_ERROR, "the output could not be written");
    snug_pool_free(&scratch);
    return snug_conclude(status, &own, err);
}

static snug_status write_failure(const snug_error *failure, struct out *out, snug_error *err)
{
    if (!failure || !out->sink)
        return BAD_INPUT(err, "the failure or the sink is NULL");
    if (failure->status == SNUG_OK || (unsigned)failure->status > SNUG_INTERNAL)
        return BAD_INPUT(err, "the status %u is not a failure", (unsigned)failure->status);
    snug_write_json_failure(failure, out);
    return snug_flush(out) ? SNUG_OK : sink_failed(err);
}

snug_status snug_error_write_json(const snug_error *failure, snug_sink_fn sink, void *context,
                                  snug_error *err)
{
    snug_error own = {0};
    struct out out = {.sink = sink, .context = context};
    return snug_conclude(write_failure(failure, &out, &own), &own, err);
}

/* Whether it is the compiled model's file with that extension. */
static bool is_own_file(const snug_model *model, const char *path, const char *extension)
{
    const char *leaf = file_name_of(path);
    size_t length = model->compiled ? strlen(model->compiled->name) : 0;
    return length && strncmp(leaf, model->compiled->name, length) == 0 &&
           strcmp(leaf + length, extension) == 0;
}

static snug_status output_for(const snug_model *model, const char *path, bool has_plan,
                              snug_output *output, snug_error *err)
{
    if (!model || !path)
        return BAD_INPUT(err, "the model or the path is NULL");
    const struct format *format = model->format;
    if (!has_plan)
        TRY(refuse_instance(model, err));
    if (model->choices && !snug_has_extension(path, ".json"))
        return BAD_INPUT(
            err, "%s: for a sharding instance use snugfit shard, whose answer is written as .json",
            path);
    if (model->compiled && snug_has_extension(path, ".h") && !is_own_file(model, path, ".h"))
        return BAD_INPUT(err, "%s: the compiled model includes its header as %s.h", path,
                         model->compiled->name);
    if (snug_has_extension(path, ".c"))
        *output = is_own_file(model, path, "_test.c") ? SNUG_OUTPUT_SELF_TEST : SNUG_OUTPUT_SOURCE;
    else if (snug_has_extension(path, ".json"))
        *output = has_plan ? SNUG_OUTPUT_PLAN : SNUG_OUTPUT_GRAPH;
    else if (snug_has_extension(path, ".csv"))
        *output = SNUG_OUTPUT_CSV;
    else if (snug_has_extension(path, ".h"))
        *output = SNUG_OUTPUT_HEADER;
    else if (snug_has_extension(path, ".html"))
        *output = SNUG_OUTPUT_REPORT;
    else if (snug_has_extension(path, ".svg"))
        *output = SNUG_OUTPUT_PICTURE;
    else if (snug_has_extension(path, snug_trace_format.extension))
        *output = SNUG_OUTPUT_TRACE;
    else if (snug_has_extension(path, format->extension))
        *output = SNUG_OUTPUT_MODEL;
    else
        return BAD_INPUT(err, "%s: the extension picks what is written: use %s.json%s%s%s", path,
                         model->compiled && has_plan ? ".c, " : "",
                         has_plan ? ", .csv, .h, .html, .svg" : "",
                         has_plan && format->rewrite ? ", " : "",
                         has_plan && format->rewrite ? format->extension : "");
    snug_status status = require_writable(model, has_plan, *output, err);
    if (status != SNUG_OK)
        snug_error_prefix(err, "%s: ", path);
    return status == SNUG_OK ? snug_protect_source(model, path, *output, err) : status;
}

snug_status snug_model_output_for(const snug_model *model, const char *path, bool has_plan,
                                  snug_output *output, snug_error *err)
{
    snug_error own = {0};
    snug_output found = SNUG_OUTPUT_PLAN;
    snug_status status = output_for(model, path, has_plan, &found, &own);
    if (status == SNUG_OK && output)
        *output = found;
    return snug_conclude(status, &own, err);
}
